#include <lanewise/ops/linear.h>

#include "ops/costs.h"
#include "ops/linear/arguments.h"

namespace lanewise {

Tensor linear(Commands& commands, const Tensor& x, const Weights& weights,
              const LinearOptions& options) {
  const ops::Checks checks("linear", commands);
  const Dims sums = ops::linear_shape(checks, x, weights, options);
  Tensor out = ops::gemm::allocate_result(commands, checks, x.dtype(), sums, options.epilogue);
  linear(commands, x, weights, out, options);
  return out;
}

void linear(Commands& commands, const Tensor& x, const Weights& weights, const Tensor& out,
            const LinearOptions& options) {
  const ops::Checks checks("linear", commands);
  const Dims sums = ops::linear_shape(checks, x, weights, options);
  const runtime::OpCost cost = ops::linear_cost(commands, weights, x);
  commands.all_or_nothing([&] {
    ops::gemm::launch(commands,
                      ops::checked_args(commands, checks, x, weights, sums, out, options));
  });
}

}  // namespace lanewise
