#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/models/config.h>
#include <lanewise/ops/linear.h>

#include "models/pass.h"
#include "models/source.h"

namespace lanewise::models {

/// Is called for each tensor once it is arranged for its layer. Loading uploads the tensor, and a
/// `Survey` only counts it.
struct Builder {
  std::function<Weights(const Stored&)> matrix;
  std::function<Tensor(const Stored&)> vector;
  std::optional<Device> device;  ///< Absent in a survey.
  bool exact_activations = false;
};

/// What the layers say they will need to run.
struct Needs {
  std::vector<LayerCache> caches;
  bool has_gates_apart = false;  ///< Whether any MLP runs its gate and up as two GEMMs.
};

/// A tensor's name in a transformers folder and in GGUF, without ".weight" or ".bias".
struct Name {
  std::string folder, gguf;
};

/// A projection's weights and bias, before they are loaded.
struct StoredProjection {
  Stored weights;
  std::optional<Stored> bias;
};

struct Projection {
  Weights weights;
  Tensor bias;
};

/// Takes a checkpoint's tensors by their names within a scope: the whole model, or one layer.
class Loader {
 public:
  Loader(const ModelConfig& config, Source& source, const Builder& builder, Needs& needs)
      : config_(config), source_(source), builder_(builder), needs_(needs) {}

  const ModelConfig& config() const { return config_; }
  const Builder& builder() const { return builder_; }
  Needs& needs() const { return needs_; }
  bool is_gguf() const { return source_.is_gguf(); }

  /// The scope of the decoder without its LM head.
  Loader body() const;
  /// The scope of each layer.
  std::vector<Loader> layers() const;
  /// Only in the scope of a layer.
  const LayerConfig& layer() const { return config_.layers.at(layer_); }

  /// The name that this checkpoint uses.
  const std::string& own(const Name& name) const { return is_gguf() ? name.gguf : name.folder; }

  // These take a name with its suffix, and throw as the source does.
  bool has(const std::string& name) const { return source_.has(prefix_ + name); }
  Stored matrix(const std::string& name, const Dims& shape) const;
  Stored vector(const std::string& name, const Dims& shape) const;

  /// GGUF has no settings for biases. As in llama.cpp, one that is in the file is used even if it
  /// is not `required`.
  std::optional<Stored> bias(const std::string& name, const Dims& shape, bool required) const;
  StoredProjection projection(const Name& name, const Dims& shape, bool requires_bias) const;
  /// An RMSNorm over the model's width.
  RmsNorm norm(const Name& name) const;

  Tensor built(const std::optional<Stored>& vector) const;
  Projection built(const StoredProjection& projection) const;

 private:
  const ModelConfig& config_;
  Source& source_;
  const Builder& builder_;
  Needs& needs_;
  std::string prefix_;
  size_t layer_ = SIZE_MAX;
};

}  // namespace lanewise::models
