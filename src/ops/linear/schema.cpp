#include <lanewise/ops/linear.h>

#include "base/fail.h"
#include "ops/declare.h"
#include "ops/elementwise/expression.h"
#include "ops/linear/parameters.h"

namespace lanewise::ops {

Parameter exact_activations() {
  return argument("exact_activations", false,
                  "Forbids rounding x to int8, which is faster on a CPU and for few rows.");
}

Parameters linear_parameters() {
  using O = LinearOptions;
  const schema::Bundle gate{"swiglu", "Swiglu"};
  return Parameters{
             option("bias", &O::bias, "An element for each row of the weights.").positional()} +
         fused_norm("norm", "norm_eps", "The weight of an RMS norm that is applied to x first.") +
         Parameters{
             argument("swiglu", false,
                      "Takes the weights' even rows as gates and the odd rows as ups, which halves "
                      "the result's width. With g = min(gate, limit), each pair gives g * "
                      "sigmoid(alpha * g) * (clip(up, -limit, limit) + offset).")
                 .in_bundle(gate, ""),
             argument("limit", Swiglu{}.limit, "The limit of SwiGLU.").in_bundle(gate, "limit"),
             argument("alpha", Swiglu{}.alpha, "The alpha of SwiGLU.").in_bundle(gate, "alpha"),
             argument("offset", Swiglu{}.offset, "The offset of SwiGLU.").in_bundle(gate, "offset"),
             option("activation", &O::activation, "Is applied after the bias and SwiGLU.")
                 .among(activation_names),
             option("residual", &O::residual, "Is added next. It may be `out` itself."),
             exact_activations(),
             option("epilogue", &O::epilogue,
                    "A function of your own, which is applied last, as in `matmul`."),
             option("operands", &O::operands, "More inputs of the epilogue, which broadcast.")};
}

LinearOptions linear_options_of(const Call& call) {
  auto options = call.options<LinearOptions>();
  options.norm = fused_norm_of(call, "norm", "norm_eps");
  options.exact_activations = call.get<bool>("exact_activations");
  if (call.get<bool>("swiglu")) {
    options.swiglu = {call.get<float>("limit"), call.get<float>("alpha"),
                      call.get<float>("offset")};
    return options;
  }
  for (const char* name : {"limit", "alpha", "offset"}) {
    if (call.has(name)) refuse("{}: '{}' needs 'swiglu'", call.op(), name);
  }
  return options;
}

Extent linear_columns(const Call& call) {
  const bool halves = call.get<bool>("swiglu") || call.get<Epilogue>("epilogue").halves();
  return type_of_weights(call.given("weights")).extent(-2) / (halves ? 2 : 1);
}

Family linear_family() {
  const Parameters parameters =
      Parameters{input("x", "The activations, as [..., K]."),
                 input<Weights>("weights", "[N, K]: packed, or a tensor of the dtype of x.")} +
      linear_parameters();
  const Schema product{
      .name = "linear",
      .summary = "activation(swiglu(norm(x) @ weights.T + bias)) + residual, then the epilogue.",
      .parameters = parameters,
      .infer = [](const Call& call) -> Types {
        return {call.type("x").with_extent(-1, linear_columns(call))};
      },
      .record =
          [](const Call& call) {
            return call.one_result([&](const auto&... out) {
              return linear(call.commands(), call.tensor("x"), call.get<Weights>("weights"), out...,
                            linear_options_of(call));
            });
          }};
  const Schema greedy{.name = "linear_argmax",
                      .summary = "The `argmax` along the last axis of what `linear` gives in f32.",
                      .parameters = parameters,
                      .results = {"indices"},
                      .infer = [](const Call& call) -> Types {
                        return {call.type("x").without_axis(-1).with_dtype(i64)};
                      },
                      .record =
                          [](const Call& call) {
                            return call.one_result([&](const auto&... out) {
                              return linear_argmax(call.commands(), call.tensor("x"),
                                                   call.get<Weights>("weights"), out...,
                                                   linear_options_of(call));
                            });
                          }};
  return {"Linear layers", {product, greedy}};
}

}  // namespace lanewise::ops
