#pragma once

#include <any>
#include <functional>
#include <string_view>

#include "models/configs.h"
#include "models/layers/embedding.h"

// An architecture is one file of this folder, and an entry in registry.cpp.

namespace lanewise::models {

/// A model's layers with their weights.
struct Network {
  LmHead head;
  /// Runs all layers, and gives the rows [kept, width] that `head` turns into logits.
  std::function<Tensor(Pass&)> forward;
};

struct Architecture {
  std::string_view name;       ///< The `model_type` of config.json.
  std::string_view gguf_name;  ///< The `general.architecture` of GGUF.
  /// Absent keys get the defaults of transformers.
  ModelConfig (*read_folder)(const Setting& file);
  /// Absent keys get the defaults of llama.cpp, or are inferred from which tensors exist.
  ModelConfig (*read_gguf)(const GgufKeys& gguf);
  /// Takes every tensor that the config needs. It is first called as a dry run, by `Survey`.
  Network (*load)(const Loader& model);
};

/// Throws `unsupported` unless it is the name of an architecture.
const Architecture& architecture_named(std::string_view name);

/// What an architecture's reader left in `ModelConfig::own`, or else the defaults.
template <class Settings>
Settings own_settings(const Loader& model) {
  const auto* own = std::any_cast<Settings>(&model.config().own);
  return own != nullptr ? *own : Settings{};
}

}  // namespace lanewise::models
