// tokenizer.json has two versions. The second, which `tokenizers` 1.0 writes, has the step to bytes
// in the model, a dialect beside each pattern, and the ids of markers in the template itself.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "formats/mapped_file.h"
#include "models/tokenizers.h"
#include "text/description.h"

namespace lanewise::models {
namespace {

using text::Description;
using text::TokenKind;

/// A stage is absent, one step, or a sequence of them under `key`.
std::vector<Setting> steps_of(const Setting& stage, std::string_view key) {
  return stage.exists() && stage["type"].text() == "Sequence" ? stage[key].items() : stage.items();
}

/// For `count` more tokens, whose ids may leave some gaps.
int64_t id_limit(const Description& description, size_t count) {
  constexpr int64_t most_unused = 16384;
  return std::ssize(description.tokens) + static_cast<int64_t>(count) + most_unused;
}

void put(Description& description, const Setting& owner, const nlohmann::json& id, int64_t limit,
         Description::Entry entry) {
  if (!id.is_number_unsigned() || id.get<uint64_t>() >= static_cast<uint64_t>(limit))
    owner.fail_as_not(fmt::format("made of tokens whose ids are from 0 to {}", limit - 1));
  const auto index = id.get<size_t>();
  if (index >= description.tokens.size()) description.tokens.resize(index + 1);
  description.tokens[index] = entry;
}

void read_model(const Setting& model, Description& description) {
  if (model["type"].text("BPE") != "BPE") model["type"].refuse("byte-level BPE");
  for (const char* key :
       {"byte_fallback", "dropout", "continuing_subword_prefix", "end_of_word_suffix"})
    model[key].expect_off();
  description.prefers_whole_words = model["ignore_merges"].flag(false);

  const Setting vocabulary = model["vocab"];
  if (!vocabulary.json().is_object()) vocabulary.fail_as_not("an object");
  const int64_t limit = id_limit(description, vocabulary.json().size());
  for (const auto& [text, id] : vocabulary.json().get_ref<const nlohmann::json::object_t&>())
    put(description, vocabulary, id, limit, {text, TokenKind::merged});

  const Setting merges = model["merges"];
  const auto text_of = [&](const nlohmann::json& value) -> std::string_view {
    if (!value.is_string()) merges.fail_as_not("a list of pairs of tokens");
    return value.get_ref<const std::string&>();
  };
  if (!merges.json().is_array()) merges.fail_as_not("a list");
  for (const nlohmann::json& merge : merges.json()) {
    description.merges.push_back(merge.is_array() && merge.size() == 2
                                     ? std::pair(text_of(merge[0]), text_of(merge[1]))
                                     : text::split_merge(description.source, text_of(merge)));
  }
}

void read_added_tokens(const Setting& list, Description& description) {
  const int64_t limit = id_limit(description, list.json().size());
  for (const Setting& token : list.items()) {
    for (const char* key : {"lstrip", "rstrip", "single_word"}) token[key].expect_off();
    const TokenKind kind = token["special"].flag(false) ? TokenKind::control : TokenKind::added;
    put(description, list, token["id"].json(), limit, {token["content"].text(), kind});
  }
}

std::string_view pattern_of(const Setting& split) {
  if (split["behavior"].text("Isolated") != "Isolated") split["behavior"].refuse("Isolated");
  const Setting regex = split["pattern"]["Regex"];
  if (!regex.exists()) split["pattern"]["String"].refuse("Regex");
  if (!regex.json().is_object()) return regex.text();
  const std::string_view syntax = regex["syntax"].text("fancy_regex");
  if (syntax != "fancy_regex" && syntax != "oniguruma")
    regex["syntax"].refuse("fancy_regex and oniguruma");
  return regex["pattern"].text();
}

void read_splitters(const Setting& stage, bool model_takes_bytes, Description& description) {
  bool has_bytes = false;
  for (const Setting& step : steps_of(stage, "pretokenizers")) {
    const std::string_view type = has_bytes ? "" : step["type"].text();
    if (type == "Split") {
      description.patterns.emplace_back(pattern_of(step));
    } else if (type == "Digits") {
      description.patterns.emplace_back(step["individual_digits"].flag(false) ? R"(\p{N})"
                                                                              : R"(\p{N}+)");
    } else if (type == "ByteLevel" && !model_takes_bytes) {
      step["add_prefix_space"].expect_off();
      if (step["use_regex"].flag(true)) description.patterns.emplace_back(text::gpt2_pattern);
      has_bytes = true;
    } else {
      step["type"].refuse("Split and Digits, and then ByteLevel");
    }
  }
  if (!has_bytes && !model_takes_bytes)
    stage.refuse("only tokenizers that end in ByteLevel or have a byte_level model");
}

void read_markers(const Setting& stage, Description& description) {
  for (const Setting& step : steps_of(stage, "processors")) {
    if (step["type"].text() == "ByteLevel") continue;  // It changes only the offsets.
    if (step["type"].text() != "TemplateProcessing")
      step["type"].refuse("ByteLevel and TemplateProcessing");
    std::vector<Token>* side = &description.before;
    for (const Setting& piece : step["single"].items()) {
      if (piece["Sequence"].otherwise(piece["seq"]).exists()) {
        side = &description.after;
        continue;
      }
      const Setting name = piece["SpecialToken"]["id"];
      const Setting ids = (name.exists() ? step["special_tokens"][name.text()] : piece)["ids"];
      if (!ids.exists()) ids.fail_as_not("a list");
      for (const Setting& id : ids.items()) side->push_back(static_cast<Token>(id.whole()));
    }
  }
}

std::string chat_template_in(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (const auto file = folder / "chat_template.jinja"; std::filesystem::exists(file, ignored))
    return std::string(formats::MappedFile(file).contents());
  const Setting settings = Setting::read_if_there(folder / "tokenizer_config.json");
  for (const Setting& entry : settings["chat_template"].items()) {
    if (!entry.json().is_object()) return std::string(entry.text());
    if (entry["name"].text() == "default") return std::string(entry["template"].text());
  }
  return "";
}

}  // namespace

Tokenizer tokenizer_of_json(const Setting& file, std::string chat_template) {
  Description description{.source = file.file(), .chat_template = std::move(chat_template)};
  if (const std::string_view version = file["version"].text("1.0");
      version != "1.0" && version != "2.0")
    file["version"].refuse("1.0 and 2.0");
  read_model(file["model"], description);
  read_added_tokens(file["added_tokens"], description);
  for (const Setting& step : steps_of(file["normalizer"], "normalizers")) {
    if (step["type"].text() != "NFC") step["type"].refuse("NFC");
    description.composes = true;
  }
  if (const Setting type = file["piece_normalizer"]["type"]; type.exists()) type.refuse("");
  read_splitters(file["pre_tokenizer"], file["model"]["byte_level"].flag(false), description);
  read_markers(file["post_processor"], description);
  return text::make_tokenizer(description);
}

Tokenizer tokenizer_of_file(const std::filesystem::path& path) {
  return tokenizer_of_json(Setting::read(path), chat_template_in(path.parent_path()));
}

}  // namespace lanewise::models
