#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lanewise/models/model.h>

#include "models/cache_layout.h"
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

/// A model's sizes once its device and dtype are known.
struct Sizes {
  /// Throws `invalid_argument` for a dtype that activations cannot have.
  Sizes(const ModelConfig& config, const Survey& survey, const ModelOptions& options);

  /// The device's memory that neither this program nor, as far as it can tell, another one uses.
  int64_t free_bytes() const;
  /// The pool of a `Context`. It has a spare page, to copy a partly reused one to.
  PoolDemand demand_of(int64_t tokens) const { return {page_size, tokens + page_size, 1, chunk}; }
  /// Throws `invalid_argument` for a context that is out of range.
  MemoryNeed need(int64_t tokens) const;
  /// Throws `out_of_memory` unless the device has room for `wanted` beside what it holds.
  void expect_room(const MemoryNeed& wanted, int64_t tokens) const;

  Device device;
  DType dtype;
  CacheLayout cache;
  int64_t page_size;
  int64_t parameters;
  int64_t weight_bytes;
  int64_t working_bytes;  ///< Activations per token of a prefill chunk.
  int64_t chunk;          ///< The most tokens per prefill chunk.
  int64_t scored_rows;    ///< The most rows of logits that `log_probabilities` holds at once.
  int64_t scored_bytes;
  int64_t context;  ///< `ModelOptions::context`, or its default.
  bool has_default_context;
};

}  // namespace lanewise::models
