#include <lanewise/ops/experts.h>

#include "ops/declare.h"
#include "ops/experts/kernels.h"
#include "ops/linear/parameters.h"

namespace lanewise::ops {
namespace {

Schema route_schema() {
  return {.name = "route",
          .summary = "Each token's k best experts, the best first, and their weights.",
          .details = "The experts are i32 and the weights f32, both as [T, k].",
          .parameters = {input("logits", "The router's scores, as [T, E]."),
                         input<int64_t>("k", "The number of experts for each token."),
                         option("softmax_first", &RouteOptions::softmax_first,
                                "Whether the softmax is over all E logits, and not over the k "
                                "that are chosen.")},
          .results = {"experts", "weights"},
          .infer = [](const Call& call) -> Types {
            const TensorType chosen = call.type("logits").with_extent(-1, call.extent("k"));
            return {chosen.with_dtype(i32), chosen.with_dtype(f32)};
          },
          .record =
              [](const Call& call) {
                return call.two_results([&](const auto&... out) {
                  return route(call.commands(), call.tensor("logits"), call.get<int64_t>("k"),
                               out..., call.options<RouteOptions>());
                });
              },
          .python = {{.result_tuple = "Routing"}}};
}

Schema expert_linear_schema() {
  return {.name = "expert_linear",
          .summary = "`linear` for each token and each of its experts (an MoE grouped GEMM).",
          .details = "The result is [T, k, N], and a bias is [E, N].",
          .parameters =
              Parameters{input("x", "The activations, as [T, K] or [T, k, K]."),
                         input<PackedWeights>("weights", "The experts' matrices, as [E, N, K]."),
                         input("experts", "Each token's experts, as [T, k].")} +
              linear_parameters(),
          .infer = [](const Call& call) -> Types {
            const TensorType choices = call.type("experts").with_dtype(call.type("x").dtype);
            return {choices.with_new_axis(-1, linear_columns(call))};
          },
          .record =
              [](const Call& call) {
                return call.one_result([&](const auto&... out) {
                  return expert_linear(call.commands(), call.tensor("x"),
                                       call.get<PackedWeights>("weights"), call.tensor("experts"),
                                       out..., linear_options_of(call));
                });
              }};
}

Schema combine_schema() {
  return {.name = "combine_experts",
          .summary = "The weighted sum of each token's results from its experts, as [T, N].",
          .parameters = {input("results", "What the experts gave, as [T, k, N]."),
                         input("weights", "Their weights, as [T, k]."),
                         option("residual", &CombineOptions::residual,
                                "Is added to the sum. It may be `out` itself.")},
          .infer = [](const Call& call) -> Types { return {call.type("results").without_axis(1)}; },
          .record =
              [](const Call& call) {
                return call.one_result([&](const auto&... out) {
                  return combine_experts(call.commands(), call.tensor("results"),
                                         call.tensor("weights"), out...,
                                         call.options<CombineOptions>());
                });
              }};
}

}  // namespace

Family experts_family() {
  return {"Mixtures of experts",
          {route_schema(), expert_linear_schema(), combine_schema()},
          {register_experts_kernels}};
}

}  // namespace lanewise::ops
