#pragma once

#include <functional>

#include <lanewise/models/config.h>

#include "models/source.h"
#include "models/weights.h"

namespace lanewise::models {

/// What becomes of each tensor once it is in the decoder's order. A survey only counts them.
struct Builder {
  std::function<Weights(const Stored&)> matrix;
  std::function<Tensor(const Stored&)> vector;
};

/// Takes from `source` all that `config` calls for: first the embeddings, then the unembedding.
/// Those are the largest, and each takes twice its size while it is packed.
DecoderWeights assemble(const ModelConfig& config, Source& source, const Builder& build);

/// The width of an expert as it is loaded. Packed weights come in whole units.
int64_t loaded_expert_width(const ModelConfig& config);

}  // namespace lanewise::models
