#include <algorithm>

#include "base/fail.h"
#include "models/configs.h"
#include "models/hub.h"
#include "models/loaded.h"
#include "models/tokenizers/tokenizers.h"

namespace lanewise {
namespace models {

namespace fs = std::filesystem;

struct [[gnu::visibility("hidden")]] Files {
  fs::path path;
  WeightFile weights;
  ModelConfig config;
  Survey survey;
  std::shared_future<Tokenizer> tokenizer;  ///< Loaded on first use.
};

namespace {

/// A file in a Hugging Face folder stands for the folder.
fs::path folder_of(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path : path.parent_path();
}

WeightFile open_weights(const fs::path& path) {
  return WeightFile(path.filename() == "config.json" ? folder_of(fs::absolute(path)) : path);
}

ModelConfig read_config(const fs::path& path, const WeightFile& weights) {
  if (weights.format() == "gguf") return config_of_gguf(weights);
  const Setting file = Setting::read(folder_of(path) / "config.json");
  const fs::path generation = folder_of(path) / "generation_config.json";
  std::error_code ignored;
  ModelConfig config =
      config_of_folder(file, fs::exists(generation, ignored) ? Setting::read(generation) : file);
  // As in transformers, an embedding table and an LM head that differ are not tied, whatever the
  // config says.
  const std::string_view first = weights.find("embed_tokens.weight") != nullptr
                                     ? "embed_tokens.weight"
                                     : "model.embed_tokens.weight";
  constexpr std::string_view second = "lm_head.weight";
  if (config.ties_embeddings && weights.find(first) != nullptr && weights.find(second) != nullptr)
    config.ties_embeddings = std::ranges::equal(weights.bytes(first), weights.bytes(second));
  return config;
}

Tokenizer read_tokenizer(const fs::path& path, const WeightFile& weights) {
  return weights.format() == "gguf" ? tokenizer_of_gguf(weights)
                                    : tokenizer_of_file(folder_of(path) / "tokenizer.json");
}

Files open_files(const fs::path& path) {
  const WeightFile weights = open_weights(path);
  const ModelConfig config = read_config(path, weights);
  try {
    FileSource source(weights);
    const Survey survey(config, source);
    source.expect_all_taken();
    return {path, weights, config, survey,
            std::async(std::launch::deferred, read_tokenizer, path, weights)};
  } catch (const Error& error) {
    fail(error.code(), "cannot load {}: {}", path.string(), error.what());
  }
}

Model load_files(const Files& files, const ModelOptions& options) {
  FileSource source(files.weights, options.progress);
  if (options.chat_template.empty())
    return load(files.config, source, options, [read = files.tokenizer] { return read.get(); });
  const Tokenizer tokenizer = with_chat_template(files.tokenizer.get(), options.chat_template);
  return load(files.config, source, options, [tokenizer] { return Tokenizer(tokenizer); });
}

}  // namespace
}  // namespace models

ModelFiles::ModelFiles(const std::string& source)
    : files_(std::make_shared<const models::Files>(
          models::open_files(models::locate(source, models::Wanted::model)))) {}

const std::filesystem::path& ModelFiles::path() const { return files_->path; }
const ModelConfig& ModelFiles::config() const { return files_->config; }
const WeightFile& ModelFiles::weights() const { return files_->weights; }
const Tokenizer& ModelFiles::tokenizer() const { return files_->tokenizer.get(); }
int64_t ModelFiles::parameters() const { return files_->survey.parameters; }

int64_t ModelFiles::context(const ModelOptions& options) const {
  return models::Sizes(files_->config, files_->survey, options).context;
}

MemoryNeed ModelFiles::memory_need(const ModelOptions& options) const {
  const models::Sizes sizes(files_->config, files_->survey, options);
  return sizes.need(sizes.context);
}

Model::Model(const ModelFiles& files, const ModelOptions& options)
    : Model(models::load_files(*files.files_, options)) {}

Tokenizer load_tokenizer(const std::string& source) {
  const std::filesystem::path path = models::locate(source, models::Wanted::tokenizer);
  std::error_code ignored;
  if (std::filesystem::exists(path / "tokenizer.json", ignored))
    return models::tokenizer_of_file(path / "tokenizer.json");
  // A shard index (model.safetensors.index.json) is no tokenizer file, and stands for its folder.
  if (path.extension() == ".json" && path.stem().extension() != ".index")
    return models::tokenizer_of_file(path);
  return models::read_tokenizer(path, WeightFile(path));
}

}  // namespace lanewise
