#pragma once

#include <lanewise/ops/linear.h>

#include "ops/matmul/fusion.h"

namespace lanewise::ops {

/// The arguments of a call, once they have been checked.
struct LinearJob {
  Tensor x;
  Tensor experts;  ///< Undefined, or [T, k].
  Tensor bias;
  Tensor residual;  ///< In the shape of `out`.
  Tensor out;
  Activation activation = Activation::none;
  bool exact_activations = false;
  Fusion fusion;
};

/// It may take several launches.
void record_linear(Commands& commands, const Weights& weights, LinearJob job);

}  // namespace lanewise::ops
