#pragma once

#include <lanewise/ops/linear.h>

#include "ops/gemm/steps.h"

// The argument checks that `linear`, `linear_argmax`, `expert_linear` and `project_qkv` share.

namespace lanewise::ops {

const Dims& shape_of(const Weights& weights);

/// Checks x and a weight matrix [N, K], and gives the shape before `options.epilogue`.
Dims linear_shape(const Checks& checks, const Tensor& x, const Weights& weights,
                  const LinearOptions& options);
/// Appends the output width to `leading`: N, or N / 2 with SwiGLU.
Dims with_width(const Checks& checks, Dims leading, const Dims& weights,
                const LinearOptions& options);

void check_norm(const Checks& checks, std::string_view name, const RmsNorm& norm, int64_t width,
                const Tensor& out);

/// `checked_args` without its result. `out` may be undefined, and is only checked for overlap.
gemm::Args checked_inputs(const Checks& checks, const Tensor& x, const Weights& weights,
                          const Dims& sums, const Tensor& out, const LinearOptions& options);
/// Checks K, the options and `out`, and gathers the arguments. `sums` is the shape before
/// `options.epilogue`. The caller must have checked the other axes. It may take scratch.
gemm::Args checked_args(Commands& commands, const Checks& checks, const Tensor& x,
                        const Weights& weights, const Dims& sums, const Tensor& out,
                        const LinearOptions& options);

}  // namespace lanewise::ops
