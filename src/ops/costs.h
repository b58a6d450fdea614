#pragma once

#include <deque>
#include <span>

#include <lanewise/ops/attention.h>
#include <lanewise/ops/linear.h>

#include "runtime/cost.h"

// What profiles count for the products and for attention. An op holds the result while it records
// its launches. The counts are those of the algorithm, without padding or recomputation.

namespace lanewise::ops {

/// For `rows` rows times the transpose of the weights, or of one expert's each.
runtime::OpCost linear_cost(Commands& commands, const Weights& weights, int64_t rows);
/// Likewise, for all the rows of x.
runtime::OpCost linear_cost(Commands& commands, const Weights& weights, const Tensor& x);

/// For products whose kernels may also write into a KV cache, of which they touch only a few rows.
std::deque<runtime::OpCost> projection_costs(Commands& commands, std::span<const Weights> weights,
                                             const Tensor& x);

/// Counts the keys that `causal` and `window` leave visible. Nothing is known if a tensor holds the
/// lengths, or a function hides keys.
runtime::OpCost attention_cost(Commands& commands, const Tensor& q, const Tensor& k,
                               const Tensor& v, const AttentionOptions& options);

}  // namespace lanewise::ops
