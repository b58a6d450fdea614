#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/ops/project_qkv.h>

#include "models/batch.h"
#include "models/cache_layout.h"

namespace lanewise::models {

/// One forward pass over a batch. It alone knows where the tokens lie in their sequences and in the
/// KV cache. Layers call it, and architectures only hand it on. `layer` counts the layers that have
/// declared a cache.
class Pass {
 public:
  struct Inputs {
    Batch batch;
    Tensor stream;  ///< [tokens, width]: room for the residual stream, which is updated in place.
    std::span<const CacheLayout::Place> places;
    std::span<const KvCache> caches;  ///< Each layer's pages.
    /// Is called between two layers, with the number of layers so far.
    std::function<void(int64_t)> between_layers;
    /// A dry run that only looks for kernels may skip the layers from this one on.
    int64_t first_skipped = INT64_MAX;
  };

  Pass(Commands& commands, Inputs inputs) : commands_(commands), in_(std::move(inputs)) {}

  Commands& commands() { return commands_; }
  const Tensor& ids() const { return in_.batch.ids; }
  const Tensor& stream() const { return in_.stream; }

  /// Begins a layer: projects x [tokens, width], appends the keys and values to the layer's cache,
  /// and gives the queries for `attend`.
  Tensor project(int64_t layer, const Tensor& x, const std::vector<Weights>& qkv, int64_t heads,
                 const RopeTable& rope, ProjectQkvOptions options);
  /// The rows of x whose results this layer must compute, which may be none.
  Tensor kept_rows(int64_t layer, const Tensor& x);
  /// Causal attention for those rows, as [rows, heads * head size].
  Tensor attend(int64_t layer, const Tensor& queries, AttentionOptions options);

 private:
  bool drops_rows(int64_t layer) const;
  Tensor gather_kept(const Tensor& all, int axis);

  Commands& commands_;
  Inputs in_;
};

}  // namespace lanewise::models
