#include <lanewise/ops/experts.h>
#include <lanewise/ops/softmax.h>
#include <lanewise/ops/topk.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/axes.h"
#include "ops/checks.h"
#include "ops/costs.h"
#include "ops/experts/kernels.h"
#include "ops/linear/arguments.h"
#include "ops/tuning.h"

namespace lanewise {
namespace {

using ops::Checks;

Dims routing_shape(const Checks& checks, const Tensor& logits, int64_t k) {
  checks.float_input({"logits", logits});
  if (logits.rank() != 2)
    refuse("route: 'logits' has the shape {}, but must be [T, E]", logits.shape());
  if (k < 1 || k > logits.extent(1))
    refuse("route: k is {}, but must be from 1 to the {} experts", k, logits.extent(1));
  return {logits.extent(0), k};
}

Dims experts_shape(const Checks& checks, const Tensor& x, const PackedWeights& weights,
                   const Tensor& experts, const LinearOptions& options) {
  constexpr int64_t most_experts = 65535;
  constexpr int64_t most_choices = int64_t{1} << 30;
  checks.float_input({"x", x});
  checks.input({"weights", weights.codes()});
  checks.index_input({"experts", experts});
  const Dims& shape = weights.shape();
  if (shape.size() != 3 || shape[0] < 1 || shape[0] > most_experts) {
    refuse("expert_linear: 'weights' has the shape {}, but must be [E, N, K] with E from 1 to {}",
           shape, most_experts);
  }
  if (experts.rank() != 2 || experts.size() > most_choices) {
    refuse(
        "expert_linear: 'experts' has the shape {}, but must be [T, k] with at most 2^30 elements",
        experts.shape());
  }
  const Dims rows = x.rank() > 0 ? x.shape().without(x.rank() - 1) : Dims{};
  if (rows != experts.shape() && rows != experts.shape().without(1)) {
    refuse(
        "expert_linear: 'x' has the shape {}, but beside 'experts' of {} it must be [T, K] or "
        "[T, k, K]",
        x.shape(), experts.shape());
  }
  return ops::with_width(checks, experts.shape(), shape, options);
}

Dims combined_shape(const Checks& checks, const Tensor& results, const Tensor& weights) {
  checks.float_input({"results", results});
  checks.float_input({"weights", weights});
  if (results.rank() != 3 || results.extent(1) == 0) {
    refuse("combine_experts: 'results' has the shape {}, but must be [T, k, N] with k above 0",
           results.shape());
  }
  checks.shape({"weights", weights}, results.shape().without(2));
  return results.shape().without(1);
}

/// One fused kernel if a subgroup can hold the logits and the choices. Otherwise `topk` and
/// `softmax`.
void launch_route(Commands& commands, const Tensor& logits, int64_t k, const Routing& out,
                  const RouteOptions& options) {
  const int64_t per_lane = ceil_power_of_two(ceil_div(logits.extent(1), subgroup_size));
  if (k <= subgroup_size && per_lane <= ops::RouteSpec::most_experts_per_lane) {
    const ops::RouteSpec spec{
        logits.dtype(), static_cast<int>(per_lane), options.softmax_first,
        ops::Tuning(commands).index_type({&logits, &out.experts, &out.weights})};
    return commands.launch(
        ops::route_kernel(spec), {logits.extent(0)},
        {{"logits", logits}, {"experts", out.experts}, {"weights", out.weights}});
  }
  commands.all_or_nothing([&] {
    if (options.softmax_first) {
      const Tensor probabilities = commands.scratch(f32, logits.shape());
      softmax(commands, logits, probabilities);
      return topk(commands, probabilities, k, {out.weights, out.experts});
    }
    const Tensor chosen = commands.scratch(logits.dtype(), out.experts.shape());
    topk(commands, logits, k, {chosen, out.experts});
    softmax(commands, chosen, out.weights);
  });
}

void launch_combine(Commands& commands, const Tensor& results, const Tensor& weights,
                    const Tensor& residual, const Tensor& out) {
  constexpr int64_t most_unrolled = 8;
  const ops::Tuning tuning(commands);
  ops::RowWork work = ops::RowWork::on(tuning, {&out, &results, &residual});
  if (tuning.index_type({&weights}) == i64) work.form.index_type = i64;
  work.may_stripe = false;
  const auto [walk, cut] = ops::plan_row_walk(tuning, work);
  const ops::CombineSpec spec{walk,
                              results.dtype(),
                              weights.dtype(),
                              ops::dtype_if_defined(residual),
                              out.dtype(),
                              static_cast<int>(std::min(results.extent(1), most_unrolled))};
  cut.record(commands, ops::combine_kernel(spec),
             {{"results", results}, {"weights", weights}, {"residual", residual}, {"out", out}});
}

}  // namespace

void ops::register_experts_kernels(Registry& registry) {
  registry.add({"experts_route",
                "each token's best experts, and their weights",
                {f32, f16, bf16},
                [](DType dtype, const Target& /*target*/) { return route_kernel({dtype, 4}); }});
  registry.add({"experts_combine",
                "the weighted sum of a token's results",
                {f32, f16, bf16},
                [](DType dtype, const Target& target) {
                  const RowWork work{.dtype = dtype, .length = 4096};
                  return combine_kernel(
                      {plan_row_walk(Tuning(target), work).walk, dtype, f32, {}, dtype});
                }});
}

Routing route(Commands& commands, const Tensor& logits, int64_t k, const RouteOptions& options) {
  const Dims shape = routing_shape({"route", commands}, logits, k);
  Routing out{commands.allocate(i32, shape), commands.allocate(f32, shape)};
  route(commands, logits, k, out, options);
  return out;
}

void route(Commands& commands, const Tensor& logits, int64_t k, const Routing& out,
           const RouteOptions& options) {
  const Checks checks("route", commands);
  const Dims shape = routing_shape(checks, logits, k);
  checks.output({"experts", out.experts}, i32, shape);
  checks.output({"weights", out.weights}, f32, shape);
  checks.apart({"experts", out.experts}, {"weights", out.weights});
  checks.apart({"logits", logits}, {"experts", out.experts});
  checks.apart({"logits", logits}, {"weights", out.weights});
  launch_route(commands, logits, k, out, options);
}

Tensor expert_linear(Commands& commands, const Tensor& x, const PackedWeights& weights,
                     const Tensor& experts, const LinearOptions& options) {
  const Checks checks("expert_linear", commands);
  const Dims sums = experts_shape(checks, x, weights, experts, options);
  Tensor out = ops::gemm::allocate_result(commands, checks, x.dtype(), sums, options.epilogue);
  expert_linear(commands, x, weights, experts, out, options);
  return out;
}

void expert_linear(Commands& commands, const Tensor& x, const PackedWeights& weights,
                   const Tensor& experts, const Tensor& out, const LinearOptions& options) {
  const Checks checks("expert_linear", commands);
  const Dims sums = experts_shape(checks, x, weights, experts, options);
  const runtime::OpCost cost = ops::linear_cost(commands, weights, experts.size());
  commands.all_or_nothing([&] {
    ops::gemm::Args args = ops::checked_args(commands, checks, x, weights, sums, out, options);
    checks.apart({"experts", experts}, {"out", out});
    args.experts = experts;
    ops::gemm::launch(commands, std::move(args));
  });
}

Tensor combine_experts(Commands& commands, const Tensor& results, const Tensor& weights,
                       const CombineOptions& options) {
  const Dims shape = combined_shape({"combine_experts", commands}, results, weights);
  Tensor out = commands.allocate(results.dtype(), shape);
  combine_experts(commands, results, weights, out, options);
  return out;
}

void combine_experts(Commands& commands, const Tensor& results, const Tensor& weights,
                     const Tensor& out, const CombineOptions& options) {
  const Checks checks("combine_experts", commands);
  checks.float_output({"out", out}, combined_shape(checks, results, weights));
  checks.apart({"results", results}, {"out", out});
  checks.apart({"weights", weights}, {"out", out});
  const Tensor residual = checks.residual(options.residual, out);
  if (out.size() == 0) return;
  launch_combine(commands, results, weights, residual, out);
}

}  // namespace lanewise
