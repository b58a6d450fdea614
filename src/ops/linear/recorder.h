#pragma once

#include <lanewise/ops/linear.h>

#include "ops/checks.h"

namespace lanewise::ops {

/// The result's shape: `leading`, and then its width.
Dims linear_shape(const Checks& checks, Dims leading, const PackedWeights& weights,
                  const LinearOptions& options);

/// Checks the last axis of x, `out` and the options, and records the launches. The caller has
/// checked the rest. `experts` is undefined, or [T, k].
void record_linear(Commands& commands, const Checks& checks, const Tensor& x,
                   const PackedWeights& weights, const Tensor& experts, const Tensor& out,
                   const LinearOptions& options);

}  // namespace lanewise::ops
