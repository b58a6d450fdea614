#pragma once

#include <vector>

#include <lanewise/ops/kv_cache.h>
#include <lanewise/ops/linear.h>
#include <lanewise/ops/rope.h>

// The fused QKV projection, which is all that precedes `attention` in a decoder layer: `linear`, an
// optional RMSNorm of each head (QK-norm), `rope` on the queries and keys, and `append_kv`.
//
// With interleaved RoPE pairs and no sections, the steps after the GEMM take one launch. For a
// small batch on a GPU they are fused into the GEMM's epilogue, if the head size is a multiple of
// 16 and there is no QK-norm. A model with half-split pairs can take these paths by reordering the
// weight rows of each query and key head, which changes no attention score. On a CPU, or with the
// tuning key "reproducible", a token's results have the same bits in any batch.

namespace [[gnu::visibility("default")]] lanewise {

struct ProjectQkvOptions {
  RmsNorm norm;  ///< Applied to x.
  Tensor bias;   ///< An element per row of the concatenated weights.
  RmsNorm query_norm;
  RmsNorm key_norm;
  AppendKvOptions places;
  bool exact_activations = false;
};

/// x is [batch, tokens, K]. `positions` broadcasts to [batch, tokens], with one more axis if the
/// table has sections. The matrices of `weights`, concatenated, have the rows of the query heads,
/// then the key heads, then the value heads. The cache gives the number of KV heads and the head
/// size, and its keys and values have one shape. The result is the queries,
/// [batch, heads, tokens, size].
Tensor project_qkv(Commands& commands, const Tensor& x, const std::vector<Weights>& weights,
                   const Tensor& positions, const RopeTable& table, const KvCache& cache,
                   const ProjectQkvOptions& options);
/// `out` has the dtype of x.
void project_qkv(Commands& commands, const Tensor& x, const std::vector<Weights>& weights,
                 const Tensor& positions, const RopeTable& table, const KvCache& cache,
                 const Tensor& out, const ProjectQkvOptions& options);

}  // namespace lanewise
