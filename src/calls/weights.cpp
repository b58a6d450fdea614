#include <lanewise/ops/experts.h>
#include <lanewise/ops/project_qkv.h>

#include "calls/families.h"
#include "ops/names.h"

namespace lanewise::calls {
namespace {

const PackedWeights& weights_of(Call& call) { return *call.get<const PackedWeights*>("weights"); }

Results call_quantize(Call& call) {
  const Tensor x = call.tensor("x");
  const WeightFormat format = WeightFormat::named(call.get<std::string_view>("format"));
  if (!call.has("out")) return quantize(call.commands(), x, format);
  auto out = call.get<Results>("out");
  quantize(call.commands(), x, format, out);
  return out;
}

Results call_dequantize(Call& call) {
  const PackedWeights& weights = weights_of(call);
  return call.choose_dtype_or_write(
      [&](const auto& result) { return dequantize(call.commands(), weights, result); });
}

/// The weight has the norm's own name.
RmsNorm norm_named(Call& call, std::string_view name, std::string_view eps) {
  RmsNorm norm;
  call.read(name, norm.weight);
  call.read(eps, norm.eps);
  return norm;
}

LinearOptions linear_options(Call& call) {
  LinearOptions options{.norm = norm_named(call, "norm", "norm_eps")};
  call.read("bias", options.bias);
  if (call.has("swiglu") && call.get<bool>("swiglu")) {
    Swiglu& swiglu = options.swiglu.emplace();
    call.read("limit", swiglu.limit);
    call.read("alpha", swiglu.alpha);
    call.read("offset", swiglu.offset);
  }
  if (call.has("activation")) {
    options.activation = static_cast<Activation>(call.choice("activation", ops::activation_names));
  }
  call.read("residual", options.residual);
  call.read("exact_activations", options.exact_activations);
  return options;
}

Results call_linear(Call& call) {
  const Tensor x = call.tensor("x");
  const auto weights = call.get<Weights>("weights");
  const LinearOptions options = linear_options(call);
  return call.allocate_or_write(
      [&](const auto&... out) { return linear(call.commands(), x, weights, out..., options); });
}

Results call_linear_argmax(Call& call) {
  const Tensor x = call.tensor("x");
  const auto weights = call.get<Weights>("weights");
  const LinearOptions options = linear_options(call);
  return call.allocate_or_write([&](const auto&... out) {
    return linear_argmax(call.commands(), x, weights, out..., options);
  });
}

Results call_project_qkv(Call& call) {
  const Tensor x = call.tensor("x");
  const auto weights = call.get<std::vector<Weights>>("weights");
  const Tensor positions = call.tensor("positions");
  const RopeTable& table = *call.get<const RopeTable*>("table");
  const KvCache cache{call.tensor("keys"), call.tensor("values")};
  ProjectQkvOptions options{.norm = norm_named(call, "norm", "norm_eps"),
                            .query_norm = norm_named(call, "query_norm", "query_norm_eps"),
                            .key_norm = norm_named(call, "key_norm", "key_norm_eps"),
                            .places = cache_places(call)};
  call.read("bias", options.bias);
  call.read("exact_activations", options.exact_activations);
  return call.allocate_or_write([&](const auto&... out) {
    return project_qkv(call.commands(), x, weights, positions, table, cache, out..., options);
  });
}

Results call_expert_linear(Call& call) {
  const Tensor x = call.tensor("x");
  const PackedWeights& weights = weights_of(call);
  const Tensor experts = call.tensor("experts");
  const LinearOptions options = linear_options(call);
  return call.allocate_or_write([&](const auto&... out) {
    return expert_linear(call.commands(), x, weights, experts, out..., options);
  });
}

Results call_route(Call& call) {
  const Tensor logits = call.tensor("logits");
  const auto k = call.get<int64_t>("k");
  RouteOptions options;
  call.read("softmax_first", options.softmax_first);
  return call.allocate_or_write_pair(
      [&](const auto&... out) { return route(call.commands(), logits, k, out..., options); });
}

Results call_combine_experts(Call& call) {
  const Tensor results = call.tensor("results");
  const Tensor weights = call.tensor("weights");
  CombineOptions options;
  call.read("residual", options.residual);
  return call.allocate_or_write([&](const auto&... out) {
    return combine_experts(call.commands(), results, weights, out..., options);
  });
}

}  // namespace

std::vector<Op> weights_ops() {
  return {{"quantize", call_quantize},
          {"dequantize", call_dequantize},
          {"linear", call_linear},
          {"expert_linear", call_expert_linear},
          {"linear_argmax", call_linear_argmax},
          {"project_qkv", call_project_qkv},
          {"route", call_route},
          {"combine_experts", call_combine_experts}};
}

}  // namespace lanewise::calls
