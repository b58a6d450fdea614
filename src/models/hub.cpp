#include "models/hub.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <optional>
#include <set>
#include <vector>

#include <lanewise/formats/weight_file.h>

#include "base/environment.h"
#include "base/fail.h"
#include "base/join.h"
#include "base/process.h"
#include "formats/mapped_file.h"
#include "formats/safetensors.h"

namespace lanewise::models {
namespace {

namespace fs = std::filesystem;

struct HubName {
  std::string owner;
  std::string name;
  std::string tag;  ///< Of a GGUF file, such as "Q4_K_M".
};

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_word(std::string_view text) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  return !text.empty() && text[0] != '.' && text[0] != '-' && std::ranges::all_of(text, fits);
}

/// Nothing for what is more likely a mistyped path.
std::optional<HubName> hub_name(const std::string& source) {
  const size_t slash = source.find('/');
  const size_t colon = std::min(source.find(':'), source.size());
  if (slash >= colon) return std::nullopt;
  HubName hub{source.substr(0, slash), source.substr(slash + 1, colon - slash - 1),
              source.substr(std::min(colon + 1, source.size()))};
  const bool names_file = hub.name.ends_with(".gguf") || hub.name.ends_with(".safetensors");
  if (!is_word(hub.owner) || !is_word(hub.name) || (colon < source.size() && !is_word(hub.tag)) ||
      names_file)
    return std::nullopt;
  return hub;
}

fs::path cache_folder() {
  for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto folder = environment(variable)) return *folder;
  }
  if (const auto home = environment("HF_HOME")) return fs::path(*home) / "hub";
  const std::string caches =
      environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or("") + "/.cache");
  return fs::path(caches) / "huggingface/hub";
}

std::string in_case(std::string text, int (*convert)(int)) {
  for (char& c : text) c = static_cast<char>(convert(static_cast<unsigned char>(c)));
  return text;
}

/// The first part of the file whose name ends in the tag.
std::optional<fs::path> tagged_file(const fs::path& snapshot, const std::string& tag) {
  std::set<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(snapshot, ignored)) {
    const std::string name = in_case(entry.path().filename(), std::tolower);
    const std::string stem =
        name.substr(0, std::min(name.rfind(".gguf"), name.rfind("-00001-of-")));
    const size_t before = stem.size() - std::min(tag.size(), stem.size());
    if (name.ends_with(".gguf") && stem.ends_with(in_case(tag, std::tolower)) &&
        (before == 0 || std::isalpha(static_cast<unsigned char>(stem[before - 1])) == 0))
      found.insert(entry.path());
  }
  return found.empty() ? std::nullopt : std::optional(*found.begin());
}

/// An interrupted download leaves some of a model's files.
bool has_all_parts(const fs::path& path) {
  try {
    return !WeightFile(path).paths().empty();
  } catch (const Error& error) {
    return error.code() != ErrorCode::io;
  }
}

std::optional<fs::path> snapshot_of(const HubName& hub) {
  const fs::path repository = cache_folder() / fmt::format("models--{}--{}", hub.owner, hub.name);
  std::string revision;
  std::ifstream(repository / "refs/main") >> revision;
  return is_word(revision) ? std::optional(repository / "snapshots" / revision) : std::nullopt;
}

std::optional<fs::path> find_in_cache(const HubName& hub, Wanted wanted) {
  const fs::path snapshot = snapshot_of(hub).value_or("");
  if (snapshot.empty()) return std::nullopt;
  if (!hub.tag.empty()) {
    const std::optional<fs::path> file = tagged_file(snapshot, hub.tag);
    return file && has_all_parts(*file) ? file : std::nullopt;
  }
  const bool is_usable = wanted == Wanted::tokenizer
                             ? is_there(snapshot / "tokenizer.json")
                             : is_there(snapshot / "config.json") && has_all_parts(snapshot);
  return is_usable ? std::optional(snapshot) : std::nullopt;
}

/// transformers fetches a model without its tokenizer.
bool lacks_tokenizer(const HubName& hub, const fs::path& cached) {
  return hub.tag.empty() &&
         !(is_there(cached / "tokenizer.json") && is_there(cached / "tokenizer_config.json"));
}

/// Repositories also hold the same weights in other formats.
std::vector<std::string> download_command(const HubName& hub, Wanted wanted) {
  std::set<std::string> patterns;
  if (hub.tag.empty()) {
    patterns = {"*.json", "*.jinja"};
    if (wanted == Wanted::model) patterns.insert("model*.safetensors");
  } else {
    for (const std::string& tag : {in_case(hub.tag, std::toupper), in_case(hub.tag, std::tolower)})
      patterns.insert({"*[-._]" + tag + ".gguf", "*[-._]" + tag + "-0*.gguf"});
  }
  std::vector<std::string> words{"hf", "download", hub.owner + "/" + hub.name};
  // Each version of hf takes several names as patterns, but they differ in how --include repeats.
  words.insert(words.end(), patterns.begin(), patterns.end());
  return words;
}

/// A mirror may serve files by name, but list none. Which of them a model has is not known then.
bool download_by_name(const HubName& hub, Wanted wanted) {
  const auto fetch = [&](const std::string& file, const std::string& log = "") {
    return run_program({"hf", "download", hub.owner + "/" + hub.name, file}, log);
  };
  if (!fetch("config.json")) return false;
  for (const char* file : {"generation_config.json", "tokenizer_config.json", "chat_template.jinja",
                           "tokenizer.json", "model.safetensors.index.json"})
    fetch(file, "/dev/null");
  if (wanted == Wanted::tokenizer) return true;
  const fs::path index = snapshot_of(hub).value_or("") / "model.safetensors.index.json";
  if (!is_there(index)) return fetch("model.safetensors");
  std::set<std::string> shards;
  for (const auto& [tensor, shard] :
       formats::read_shard_index(formats::MappedFile(index).contents()))
    shards.insert(shard);
  return std::ranges::all_of(
      shards, [&](const std::string& shard) { return is_word(shard) && fetch(shard); });
}

/// Gives what went wrong, if anything did.
std::optional<std::string> download(const HubName& hub, Wanted wanted) {
  const std::set<std::string> yes{"1", "on", "true", "yes"};
  if (yes.contains(in_case(environment("HF_HUB_OFFLINE").value_or(""), std::tolower)))
    return "HF_HUB_OFFLINE is set";
  try {
    const bool has_listing =
        !hub.tag.empty() || run_program(download_command(hub, Wanted::tokenizer), "/dev/null");
    if (has_listing ? run_program(download_command(hub, wanted)) : download_by_name(hub, wanted))
      return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return "the hf command is missing (pip install huggingface_hub)";
  }
  return "the download failed";
}

}  // namespace

fs::path locate(const std::string& source, Wanted wanted) {
  if (is_there(source)) return source;
  const std::optional<HubName> hub = hub_name(source);
  if (!hub) {
    fail(ErrorCode::io,
         "cannot read {}: No such file or folder, and not a hub name such as Qwen/Qwen3-0.6B",
         source);
  }
  if (const auto cached = find_in_cache(*hub, wanted)) {
    if (!lacks_tokenizer(*hub, *cached) || download(*hub, wanted)) return *cached;
    return find_in_cache(*hub, wanted).value_or(*cached);
  }
  const std::vector<std::string> command = download_command(*hub, wanted);
  if (const std::optional<std::string> trouble = download(*hub, wanted)) {
    fail(ErrorCode::io,
         "'{}' is not a file or a folder, nor in the Hugging Face cache at {}, and {}. This "
         "fetches it:\n  {}",
         source, cache_folder().string(), *trouble, join(command, " ", [](const std::string& word) {
           return word.find('*') == std::string::npos ? word : "'" + word + "'";
         }));
  }
  if (const auto fetched = find_in_cache(*hub, wanted)) return *fetched;
  if (!hub->tag.empty())
    fail(ErrorCode::io, "{} has no GGUF file whose name ends in {}", command[2], hub->tag);
  fail(ErrorCode::io, "{0} has no {1}. For a GGUF file, add the end of its name, as in {0}:Q4_K_M",
       source, wanted == Wanted::model ? "config.json with safetensors" : "tokenizer.json");
}

}  // namespace lanewise::models
