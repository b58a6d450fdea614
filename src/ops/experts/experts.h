#pragma once

#include <cstdint>

#include <lanewise/ops/linear.h>

// Mixture of experts (MoE), in which each of T tokens goes to k of E experts. A layer is `route`,
// `expert_linear` for each projection, and `combine_experts`. The routing is only read on the
// device, so a graph of these ops can be replayed for other tokens. On a CPU, or with the tuning
// key "reproducible", a token's results have the same bits in any batch.

namespace [[gnu::visibility("default")]] lanewise {

struct RouteOptions {
  /// Whether the softmax is over all E logits, instead of over the chosen k. A token's weights then
  /// add up to less than 1.
  bool softmax_first = false;
};

/// Both are [T, k], with a token's best expert first.
struct Routing {
  Tensor experts;  ///< i32
  Tensor weights;  ///< f32
};

/// `logits` is [T, E] of f32, f16 or bf16. The experts are chosen as by `topk`.
Routing route(Commands& commands, const Tensor& logits, int64_t k,
              const RouteOptions& options = {});
void route(Commands& commands, const Tensor& logits, int64_t k, const Routing& out,
           const RouteOptions& options = {});

/// The MoE grouped GEMM: `linear` of each token with the weights and bias of each of its experts.
///
/// `x` is [T, K], or [T, k, K] with a row for each choice. The weights are [E, N, K], packed in any
/// format, including f32, f16 and bf16; a bias is [E, N]. `experts` is [T, k] of i64, i32 or u32.
/// The result is [T, k, N]. An expert out of range is replaced by expert 0, and waiting for the
/// work throws `kernel_fault`.
Tensor expert_linear(Commands& commands, const Tensor& x, const PackedWeights& weights,
                     const Tensor& experts, const LinearOptions& options = {});
void expert_linear(Commands& commands, const Tensor& x, const PackedWeights& weights,
                   const Tensor& experts, const Tensor& out, const LinearOptions& options = {});

struct CombineOptions {
  Tensor residual;  ///< Broadcasts to the result. May be `out` itself, to add in place.
};

/// The sum over k of `weights` [T, k] times `results` [T, k, N], plus the residual, as [T, N] of
/// the dtype of the results. All hold f32, f16 or bf16, and `out` may be of any of the three.
Tensor combine_experts(Commands& commands, const Tensor& results, const Tensor& weights,
                       const CombineOptions& options = {});
void combine_experts(Commands& commands, const Tensor& results, const Tensor& weights,
                     const Tensor& out, const CombineOptions& options = {});

}  // namespace lanewise
