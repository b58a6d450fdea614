#include "models/layers/experts.h"

#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <lanewise/ops/experts.h>

#include "base/arithmetic.h"

namespace lanewise::models {
namespace {

/// Interleaves a tensor in which each expert has all its gate rows and then all its up rows.
Stored fused_gates_and_ups(const Loader& layer, const std::string& name) {
  const ModelConfig& c = layer.config();
  const int64_t rows = 2 * c.expert_width;
  return halves_interleaved(layer.matrix(name, {c.experts, rows, c.width}), rows);
}

StoredMlp experts_in_gguf(const Loader& layer, const Dims& gates, const Dims& downs, bool bias) {
  const auto take = [&](const char* name, const Dims& shape) {
    return layer.projection({.gguf = name}, shape, bias);
  };
  if (layer.has("ffn_gate_up_exps.weight")) {
    // llama.cpp's `--fuse-gate-up-exps` fuses the weights, but not the biases.
    const auto biases = [&](const char* name) { return layer.bias(name, gates.without(2), bias); };
    return {{fused_gates_and_ups(layer, "ffn_gate_up_exps.weight"),
             interleaved_biases(biases("ffn_gate_exps"), biases("ffn_up_exps"))},
            take("ffn_down_exps", downs)};
  }
  const StoredProjection gate = take("ffn_gate_exps", gates);
  const StoredProjection up = take("ffn_up_exps", gates);
  return stored_mlp(gate, up, take("ffn_down_exps", downs));
}

StoredMlp experts_in_folder(const Loader& layer, const Dims& gates, const Dims& downs) {
  if (layer.has("mlp.experts.gate_up_proj")) {
    return {{fused_gates_and_ups(layer, "mlp.experts.gate_up_proj")},
            {layer.matrix("mlp.experts.down_proj", downs)}};
  }
  const auto take_each = [&](std::string_view name, const Dims& shape) {
    std::vector<Stored> all;
    for (int64_t i = 0; i < shape[0]; ++i)
      all.push_back(
          layer.matrix(fmt::format("mlp.experts.{}.{}.weight", i, name), shape.without(0)));
    return StoredProjection{stacked(all)};
  };
  const StoredProjection gate = take_each("gate_proj", gates);
  const StoredProjection up = take_each("up_proj", gates);
  return stored_mlp(gate, up, take_each("down_proj", downs));
}

/// Pads the experts' intermediate size with zeros. A zero gate makes SwiGLU zero, so the result is
/// unchanged.
StoredMlp padded_experts(StoredMlp mlp, const ModelConfig& config) {
  const int64_t width = loaded_expert_width(config);
  const auto pad_rows = [](StoredProjection& projection, int64_t rows) {
    projection.weights = padded(projection.weights, -2, rows);
    if (projection.bias) projection.bias = padded(*projection.bias, -2, rows);
  };
  pad_rows(mlp.gate_up, mlp.up ? width : 2 * width);
  if (mlp.up) pad_rows(*mlp.up, width);
  mlp.down.weights = padded(mlp.down.weights, -1, width);
  return mlp;
}

}  // namespace

int64_t loaded_expert_width(const ModelConfig& config) {
  return round_up(config.expert_width, packed_unit);
}

StoredMlp stored_experts(const Loader& layer, bool requires_bias) {
  const ModelConfig& c = layer.config();
  const Dims gates{c.experts, c.expert_width, c.width};
  const Dims downs{c.experts, c.width, c.expert_width};
  return layer.is_gguf() ? experts_in_gguf(layer, gates, downs, requires_bias)
                         : experts_in_folder(layer, gates, downs);
}

Experts::Experts(const Loader& layer, const StoredMlp& experts, const Spec& spec)
    : count_(layer.config().experts),
      active_(layer.config().active_experts),
      softmax_first_(spec.softmax_first),
      exact_activations_(layer.builder().exact_activations),
      norm_(layer.norm(spec.norm)),
      router_(layer.built(
          layer.projection(spec.router, {count_, layer.config().width}, spec.router_bias))),
      gate_and_up_(layer, norm_, padded_experts(experts, layer.config()), spec.swiglu),
      down_(layer.built(padded_experts(experts, layer.config()).down)) {}

Tensor Experts::operator()(Pass& pass, const Tensor& x) const {
  const int64_t tokens = x.extent(0);
  if (tokens == 0) return x;
  Commands& commands = pass.commands();
  const Tensor scores = commands.scratch(f32, {tokens, count_});
  const Routing chosen{commands.scratch(i32, {tokens, active_}),
                       commands.scratch(f32, {tokens, active_})};
  linear(commands, x, router_.weights, scores,
         {.norm = norm_, .bias = router_.bias, .exact_activations = true});
  route(commands, scores, active_, chosen, {.softmax_first = softmax_first_});

  const auto& down = std::get<PackedWeights>(down_.weights);
  const Tensor hidden = commands.scratch(x.dtype(), {tokens, active_, down.shape().back()});
  const Tensor results = commands.scratch(x.dtype(), {tokens, active_, x.extent(1)});
  gate_and_up_(commands, x, hidden, chosen.experts);
  expert_linear(commands, hidden, down, chosen.experts, results,
                {.bias = down_.bias, .exact_activations = exact_activations_});
  combine_experts(commands, results, chosen.weights, x, {.residual = x});
  return x;
}

}  // namespace lanewise::models
