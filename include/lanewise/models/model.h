#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <lanewise/formats/weight_file.h>
#include <lanewise/models/config.h>

// Loads language models from their published checkpoints. A *source* is a Hugging Face folder, a
// GGUF file, or a hub name: "owner/name", or "owner/name:Q4_K_M" for one GGUF file of a repository.
// A name is looked up in the Hugging Face cache. If it is not there, the `hf` command fetches it,
// and shows its progress on standard error; with HF_HUB_OFFLINE=1, or without `hf`, the error gives
// that command.
//
// Calls throw `io` for a missing file, `bad_format` for a damaged one, and `unsupported` for an
// architecture, a setting or a tensor that Lanewise would otherwise have to ignore.

namespace [[gnu::visibility("default")]] lanewise {

namespace models {
struct Files;
struct Loaded;
}  // namespace models

struct ModelOptions {
  std::optional<Device> device;  ///< The default one if absent.
  /// The dtype of the activations and the KV cache. If absent it is f32 on a CPU. On a GPU it is
  /// the weights' dtype, or bf16 if they are quantized. The weights keep the type that they are
  /// stored in.
  std::optional<DType> dtype;
  bool exact_activations = false;  ///< As for `linear`.
  /// The most tokens in a sequence. If absent it is the length that the model was trained for, or
  /// less if the KV cache for that would take over half of the memory that the weights leave.
  std::optional<int64_t> context;
  LoadProgress progress;
  std::string chat_template;  ///< As for `with_chat_template`. The model's own if it is empty.
};

/// Device memory, in bytes.
struct MemoryNeed {
  int64_t weights = 0;
  int64_t cache = 0;    ///< The KV cache of one context.
  int64_t working = 0;  ///< The activations of one context during a long prefill.

  int64_t total() const { return weights + cache + working; }
  /// As in "2.80 GB (weights 2.47, KV cache 0.13, working 0.20)".
  std::string to_string() const;
};

/// A model that has been found and checked, but not loaded. Copies are cheap.
class ModelFiles {
 public:
  /// Reads the config, and checks each tensor's name, shape and type against it.
  explicit ModelFiles(const std::string& source);

  const std::filesystem::path& path() const;
  const ModelConfig& config() const;
  const WeightFile& weights() const;
  /// Throws as `load_tokenizer` would.
  const Tokenizer& tokenizer() const;
  int64_t parameters() const;
  /// `options.context`, or its default.
  int64_t context(const ModelOptions& options = {}) const;
  MemoryNeed memory_need(const ModelOptions& options = {}) const;

 private:
  friend class Model;

  std::shared_ptr<const models::Files> files_;
};

/// Reads only the tokenizer, so the architecture need not be supported.
Tokenizer load_tokenizer(const std::string& source);

/// The same tokenizer with another chat template. `choice` is the name of one of the tokenizer's
/// own templates, Jinja source, or the path of a file. An invalid template throws here.
Tokenizer with_chat_template(const Tokenizer& tokenizer, const std::string& choice);

/// The weights on a device. An `Engine` or a `Context` runs them. Copies are cheap, and any thread
/// may use them.
class Model {
 public:
  /// Throws `out_of_memory`, before it loads anything, if the device has less room than
  /// `memory_need`.
  explicit Model(const ModelFiles& files, const ModelOptions& options = {});
  explicit Model(const std::string& source, const ModelOptions& options = {})
      : Model(ModelFiles(source), options) {}

  const ModelConfig& config() const;
  const Device& device() const;
  DType dtype() const;
  /// `ModelOptions::context`, or its default.
  int64_t context() const;
  MemoryNeed memory_need() const;
  /// Throws as `load_tokenizer` would. Without a tokenizer a model still works on ids.
  const Tokenizer& tokenizer() const;

  // For the library's own use.
  explicit Model(std::shared_ptr<const models::Loaded> loaded) : loaded_(std::move(loaded)) {}
  const models::Loaded& loaded() const { return *loaded_; }

 private:
  std::shared_ptr<const models::Loaded> loaded_;
};

}  // namespace lanewise
