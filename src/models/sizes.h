#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lanewise/models/model.h>

#include "models/pass.h"
#include "models/source.h"

// A model's memory needs on a device.

namespace lanewise::models {

/// The totals over a checkpoint's tensors.
struct Survey {
  /// It reads no weights, and throws as the source does.
  Survey(const ModelConfig& config, Source& source);

  int64_t parameters = 0;
  int64_t bytes = 0;
  /// The weights that a decode step reads: not the embedding lookup, nor inactive experts.
  int64_t bytes_per_token = 0;
  std::string usual_type;        ///< The type of the first layer's first matrix.
  bool has_gates_apart = false;  ///< As in `Needs`.
  std::vector<LayerCache> caches;
};

/// The bytes of KV cache that the last of `length` tokens attends to, over all layers.
int64_t seen_cache_bytes(const ModelConfig& config, DType dtype, int64_t length);

/// A model's sizes once its device and dtype are known.
struct Sizes {
  /// Throws `invalid_argument` for a dtype that activations cannot have.
  Sizes(const ModelConfig& config, const Survey& survey, const ModelOptions& options);

  /// Throws `invalid_argument` for a context that is out of range.
  MemoryNeed need(int64_t context) const;
  /// Throws `out_of_memory` unless the device has room for `wanted` beside what it holds.
  void expect_room(const MemoryNeed& wanted, int64_t context) const;

  Device device;
  DType dtype;
  int64_t weight_bytes;
  int64_t cached_bytes;   ///< KV cache per token.
  int64_t working_bytes;  ///< Activations per token of a prefill chunk.
  int64_t chunk;          ///< The most tokens per prefill chunk.
  int64_t scored_rows;    ///< The most rows of logits that `log_probabilities` holds at once.
  int64_t scored_bytes;
};

}  // namespace lanewise::models
