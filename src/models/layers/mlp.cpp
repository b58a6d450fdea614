#include "models/layers/mlp.h"

#include <utility>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/experts.h>

namespace lanewise::models {
namespace {

StoredMlp dense_mlp(const Loader& layer, const Mlp::Spec& spec) {
  const ModelConfig& c = layer.config();
  const StoredProjection gate = layer.projection(spec.gate, {c.mlp_width, c.width}, spec.bias);
  const StoredProjection up = layer.projection(spec.up, {c.mlp_width, c.width}, spec.bias);
  return stored_mlp(gate, up, layer.projection(spec.down, {c.width, c.mlp_width}, spec.bias));
}

}  // namespace

std::optional<Stored> interleaved_biases(const std::optional<Stored>& even,
                                         const std::optional<Stored>& odd) {
  if (!even && !odd) return std::nullopt;
  const Stored none = zeros("a bias", (even ? even : odd)->shape);
  return interleaved(even.value_or(none), odd.value_or(none));
}

StoredMlp stored_mlp(const StoredProjection& gate, const StoredProjection& up,
                     const StoredProjection& down) {
  if (gate.weights.type != up.weights.type) return {gate, down, up};
  return {{interleaved(gate.weights, up.weights), interleaved_biases(gate.bias, up.bias)}, down};
}

GateAndUp::GateAndUp(const Loader& layer, RmsNorm norm, const StoredMlp& stored,
                     const Swiglu& swiglu)
    : norm_(std::move(norm)),
      gate_up_(layer.built(stored.gate_up)),
      swiglu_(swiglu),
      exact_activations_(layer.builder().exact_activations) {
  if (!stored.up) return;
  up_ = layer.built(*stored.up);
  layer.needs().has_gates_apart = true;
}

void GateAndUp::operator()(Commands& commands, const Tensor& x, const Tensor& hidden,
                           const Tensor& experts) const {
  const auto multiply = [&](const Projection& by, std::optional<Swiglu> swiglu, const Tensor& out) {
    const LinearOptions options{
        .norm = norm_, .bias = by.bias, .swiglu = swiglu, .exact_activations = exact_activations_};
    if (!experts.defined()) return linear(commands, x, by.weights, out, options);
    expert_linear(commands, x, std::get<PackedWeights>(by.weights), experts, out, options);
  };
  if (!up_) return multiply(gate_up_, swiglu_, hidden);
  // They stay in f32, as they do in the fused epilogue.
  const Tensor gates = commands.scratch(f32, hidden.shape());
  const Tensor ups = commands.scratch(f32, hidden.shape());
  multiply(gate_up_, std::nullopt, gates);
  multiply(*up_, std::nullopt, ups);
  clamped_swiglu(commands, gates, ups, hidden, {swiglu_.limit, swiglu_.alpha, swiglu_.offset});
}

Mlp::Mlp(const Loader& layer, const Spec& spec) : Mlp(layer, spec.norm, dense_mlp(layer, spec)) {}

Mlp::Mlp(const Loader& layer, const Name& norm, const StoredMlp& stored)
    : width_(layer.config().mlp_width),
      gate_and_up_(layer, layer.norm(norm), stored, {}),
      down_(layer.built(stored.down)),
      exact_activations_(layer.builder().exact_activations) {}

Tensor Mlp::operator()(Pass& pass, const Tensor& x) const {
  if (x.extent(0) == 0) return x;
  Commands& commands = pass.commands();
  const Tensor hidden = commands.scratch(x.dtype(), {x.extent(0), width_});
  gate_and_up_(commands, x, hidden);
  linear(commands, hidden, down_.weights, x,
         {.bias = down_.bias, .residual = x, .exact_activations = exact_activations_});
  return x;
}

}  // namespace lanewise::models
