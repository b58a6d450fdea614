#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/ops/attention.h>
#include <lanewise/ops/project_qkv.h>

namespace lanewise::models {

/// What an attention layer keeps of each token. Layers declare these as they load.
struct LayerCache {
  int64_t kv_heads, head_size;
  std::optional<int64_t> window;  ///< The sliding window, including the token's own position.
};

/// The positions of the new tokens in their sequence.
struct TokenPositions {
  Tensor positions;  ///< i32 [tokens]
  Tensor length;     ///< i32 [1]: the sequence's length, including the new tokens.
  /// That length on the host if `is_exact`. Otherwise only the device knows it, and this is an
  /// upper bound.
  int64_t bound = 0;
  bool is_exact = false;
};

/// One forward pass. It alone knows where the tokens lie in their sequence and in the KV cache.
/// Layers call it, and architectures only hand it on. `layer` is an index into `Decoder::caches`.
class Pass {
 public:
  struct Inputs {
    Tensor ids;     ///< i32 [tokens]
    Tensor stream;  ///< [tokens, width]: room for the residual stream, which is updated in place.
    TokenPositions place;
    std::span<const KvCache> caches;
    /// How many of the last tokens need logits. For the others, the last layer only writes the keys
    /// and values.
    int64_t kept = 1;
    /// Is called between two layers, with the number of layers so far.
    std::function<void(int64_t)> between_layers;
  };

  Pass(Commands& commands, Inputs inputs) : commands_(commands), in_(std::move(inputs)) {}

  Commands& commands() { return commands_; }
  const Tensor& ids() const { return in_.ids; }
  const Tensor& stream() const { return in_.stream; }

  /// Begins a layer: projects x [tokens, width], appends the keys and values to the layer's cache,
  /// and gives the queries for `attend`.
  Tensor project(int64_t layer, const Tensor& x, const std::vector<Weights>& qkv, int64_t heads,
                 const RopeTable& rope, ProjectQkvOptions options);
  /// The rows of x whose results this layer must compute, which may be none.
  Tensor kept_rows(int64_t layer, const Tensor& x) const;
  /// Causal attention for those rows, as [rows, heads * head size].
  Tensor attend(int64_t layer, const Tensor& queries, AttentionOptions options);

 private:
  int64_t first_kept(int64_t layer) const;

  Commands& commands_;
  Inputs in_;
};

}  // namespace lanewise::models
