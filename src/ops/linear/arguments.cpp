#include "ops/linear/arguments.h"

#include <cmath>

#include <lanewise/tile/activations.h>

#include "base/fail.h"
#include "ops/axes.h"

namespace lanewise::ops {
namespace {

Val swiglu_of_pairs(const gemm::Site& site, const Val& values, const gemm::StepInputs& in) {
  const auto [gates, ups] = site.pairs(values);
  return limited_swiglu(gates, ups, in.scalar("limit"), in.scalar("alpha"), in.scalar("offset"));
}

void add_swiglu(gemm::Args& args, const Checks& checks, const Swiglu& swiglu,
                const Epilogue& later) {
  if (!(swiglu.limit > 0))
    refuse("{}: the SwiGLU's limit is {}, but must be above 0", checks.op(), swiglu.limit);
  if (!later.is_elementwise()) {
    refuse(
        "{}: only an elementwise epilogue can follow 'swiglu'; let this one gate the pairs itself",
        checks.op());
  }
  args.add({.apply = swiglu_of_pairs, .halves = true});
  args.add_scalar("limit", swiglu.limit);
  args.add_scalar("alpha", swiglu.alpha);
  args.add_scalar("offset", swiglu.offset);
}

}  // namespace

const Dims& shape_of(const Weights& weights) {
  return std::visit([](const auto& held) -> const Dims& { return held.shape(); }, weights);
}

Dims linear_shape(const Checks& checks, const Tensor& x, const Weights& weights,
                  const LinearOptions& options) {
  checks.float_input({"x", x});
  if (const auto* packed = std::get_if<PackedWeights>(&weights)) {
    checks.input({"weights", packed->codes()});
  } else {
    checks.input({"weights", std::get<Tensor>(weights)}, x.dtype());
  }
  const Dims& shape = shape_of(weights);
  if (shape.size() != 2)
    refuse("{}: 'weights' has the shape {}, but must be [N, K]", checks.op(), shape);
  if (x.rank() == 0) refuse("{}: 'x' has the shape [], but must have an axis", checks.op());
  return with_width(checks, x.shape().without(x.rank() - 1), shape, options);
}

Dims with_width(const Checks& checks, Dims leading, const Dims& weights,
                const LinearOptions& options) {
  const int64_t n = weights.end()[-2];
  if (options.swiglu && n % 2 != 0)
    refuse("{}: 'weights' has {} rows, but a SwiGLU takes them in pairs", checks.op(), n);
  leading.push_back(options.swiglu ? n / 2 : n);
  return leading;
}

void check_norm(const Checks& checks, std::string_view name, const RmsNorm& norm, int64_t width,
                const Tensor& out) {
  if (!norm.weight.defined()) return;
  checks.float_input({name, norm.weight});
  checks.shape({name, norm.weight}, {width});
  checks.apart({name, norm.weight}, {"out", out});
  if (!std::isfinite(norm.eps) || norm.eps < 0) {
    refuse("{}: the eps of '{}' is {}, but must be finite and not negative", checks.op(), name,
           norm.eps);
  }
}

gemm::Args checked_args(Commands& commands, const Checks& checks, const Tensor& x,
                        const Weights& weights, const Dims& sums, const Tensor& out,
                        const LinearOptions& options) {
  const Tensor result = gemm::checked_result(commands, checks, out, sums, options.epilogue);
  gemm::Args args = checked_inputs(checks, x, weights, sums, out, options);
  args.out = result;
  return args;
}

gemm::Args checked_inputs(const Checks& checks, const Tensor& x, const Weights& weights,
                          const Dims& sums, const Tensor& out, const LinearOptions& options) {
  gemm::Args args{.a = x,
                  .b = weights,
                  .norm_weight = options.norm.weight,
                  .norm_eps = options.norm.eps,
                  .may_quantize_a = !options.exact_activations,
                  .is_batch_invariant = true};
  const Dims& shape = shape_of(weights);
  if (x.extent(-1) != shape.back()) {
    refuse(
        "{}: 'x' of shape {} has rows of {} and 'weights' of shape {} has rows of {}, but they "
        "must be as long",
        checks.op(), x.shape(), x.extent(-1), shape, shape.back());
  }
  check_norm(checks, "norm", options.norm, shape.back(), out);
  checks.apart({"x", x}, {"out", out});
  if (const auto* dense = std::get_if<Tensor>(&weights))
    checks.apart({"weights", *dense}, {"out", out});
  checks.apart({"bias", options.bias}, {"out", out});
  if (options.bias.defined()) {
    checks.float_input({"bias", options.bias});
    checks.shape({"bias", options.bias}, shape.without(shape.size() - 1));
    const Tensor rows = shape.size() == 2 ? with_unit_axis(options.bias, -2) : options.bias;
    gemm::add_addend(args, "bias", gemm::Role::matrix_operand, rows);
  }
  if (options.swiglu) add_swiglu(args, checks, *options.swiglu, options.epilogue);
  gemm::add_last_steps(args, checks, sums, out,
                       {options.activation, options.residual, options.epilogue, options.operands});
  return args;
}

}  // namespace lanewise::ops
