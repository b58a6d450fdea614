#include "base/fail.h"
#include "models/tokenizers.h"
#include "text/description.h"

namespace lanewise::models {
namespace {

using text::Description;
using text::TokenKind;

/// Llama 3 takes up to three digits together, and Qwen one.
std::string tiktoken_pattern(std::string_view digits) {
  return fmt::format(R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{})"
                     R"(| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
                     digits);
}

/// o200k also cuts a word where its case changes.
std::string o200k_pattern() {
  return fmt::format(R"({0}{1}*{2}+{3}|{0}{1}+{2}*{3}|\p{{N}}{{1,3}})"
                     R"(| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
                     R"([^\r\n\p{L}\p{N}]?)", R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])",
                     R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?");
}

/// GGUF has only a name for how a text is cut into words. Says whether that implies a BOS.
bool read_named_splitters(const Setting& setting, Description& description) {
  const std::string_view name = setting.text();
  const bool is_llama = name == "llama-bpe" || name == "llama3" || name == "llama-v3";
  if (is_llama || name == "smaug-bpe") {  // The converter has given some of Llama 3 that name.
    description.patterns = {tiktoken_pattern(R"(\p{N}{1,3})")};
  } else if (name == "qwen2" || name == "deepseek-r1-qwen") {
    description.patterns = {tiktoken_pattern(R"(\p{N})")};
    description.composes = true;
  } else if (name == "smollm") {
    description.patterns = {R"(\p{N})", std::string(text::gpt2_pattern)};
  } else if (name == "gpt-4o") {
    description.patterns = {o200k_pattern()};
  } else if (name == "gpt-2") {
    description.patterns = {std::string(text::gpt2_pattern)};
  } else {
    setting.refuse("llama-bpe, smaug-bpe, qwen2, deepseek-r1-qwen, smollm, gpt-4o and gpt-2");
  }
  description.prefers_whole_words = is_llama || name == "gpt-4o";
  return is_llama;
}

template <class List>
const List& list_of(const WeightFile& file, std::string_view key) {
  const auto found = file.metadata().find(key);
  if (found == file.metadata().end() || !std::holds_alternative<List>(found->second))
    fail(ErrorCode::bad_format, "{}: it lacks the list {}", file.paths()[0].string(), key);
  return std::get<List>(found->second);
}

TokenKind kind_of(double type) {
  if (type == 3) return TokenKind::control;
  if (type == 4) return TokenKind::added;
  return type == 5 ? TokenKind::unused : TokenKind::merged;
}

}  // namespace

Tokenizer tokenizer_of_gguf(const WeightFile& file) {
  using Texts = std::vector<std::string>;
  const Setting keys = Setting::of_gguf(file, "tokenizer.");
  if (keys["ggml.model"].text() != "gpt2")
    keys["ggml.model"].refuse("gpt2, which is byte-level BPE");
  Description description{.source = keys.file(),
                          .chat_template = std::string(keys["chat_template"].text(""))};
  const bool implies_bos = read_named_splitters(keys["ggml.pre"], description);
  keys["ggml.add_space_prefix"].expect_off();

  const auto& tokens = list_of<Texts>(file, "tokenizer.ggml.tokens");
  const auto& types = list_of<HostArray>(file, "tokenizer.ggml.token_type");
  if (types.shape().product() != std::ssize(tokens))
    keys["ggml.token_type"].fail_as_not("as long as the list of tokens");
  for (int64_t i = 0; i < std::ssize(tokens); ++i)
    description.tokens.push_back({tokens[i], kind_of(types.element(i).to_double())});
  for (const std::string& merge : list_of<Texts>(file, "tokenizer.ggml.merges"))
    description.merges.push_back(text::split_merge(description.source, merge));

  if (keys["ggml.add_bos_token"].flag(implies_bos))
    description.before = {static_cast<Token>(keys["ggml.bos_token_id"].whole())};
  if (keys["ggml.add_eos_token"].flag(false))
    description.after = {static_cast<Token>(keys["ggml.eos_token_id"].whole())};
  return text::make_tokenizer(description);
}

}  // namespace lanewise::models
