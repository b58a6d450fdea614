#include "models/layers/attention.h"

#include <string>
#include <utility>

namespace lanewise::models {
namespace {

/// Takes the tensors that precede attention, with each RoPE pair in adjacent rows.
class QkvLoader {
 public:
  QkvLoader(const Loader& layer, const Rope& rope, const Attention::Spec& spec)
      : layer_(layer), config_(layer.config()), rope_(rope), spec_(spec) {}

  std::vector<Weights> weights() const {
    std::vector<std::vector<Stored>> runs;  // Neighbours of one type become one matrix.
    for (const auto& [name, rows, rotated_rows] : parts(".weight")) {
      const Stored weights = layer_.matrix(name + ".weight", {rows, config_.width});
      if (runs.empty() || runs.back()[0].type != weights.type) runs.emplace_back();
      runs.back().push_back(in_rotary_order(weights, rotated_rows));
    }
    std::vector<Weights> all;
    for (const std::vector<Stored>& run : runs) all.push_back(layer_.builder().matrix(joined(run)));
    return all;
  }

  Tensor bias() const {
    std::vector<Stored> biases;
    bool has_any = false;
    for (const auto& [name, rows, rotated_rows] : parts(".bias")) {
      const std::optional<Stored> own = layer_.bias(name, {rows}, spec_.qkv_bias);
      has_any |= own.has_value();
      biases.push_back(own ? in_rotary_order(*own, rotated_rows) : zeros(name, {rows, 1}));
    }
    return has_any ? layer_.built(joined(biases)) : Tensor();
  }

  RmsNorm head_norm(const std::optional<Name>& name) const {
    if (!name) return {};
    const Stored weight = layer_.vector(layer_.own(*name) + ".weight", {config_.head_size});
    return {layer_.built(in_rotary_order(weight, config_.head_size)), config_.norm_eps};
  }

 private:
  /// A checkpoint tensor that holds Q, K or V, or all three.
  struct Part {
    std::string name;
    int64_t rows;
    int64_t rotated_rows;  ///< The leading rows that get RoPE: those of Q and K.
  };

  /// The Q, K and V projections, or the single one that llama.cpp's `--fuse-qkv` makes of them.
  std::vector<Part> parts(const std::string& suffix) const {
    const int64_t queries = config_.heads * config_.head_size;
    const int64_t keys = config_.key_heads * config_.head_size;
    if (layer_.has("attn_qkv" + suffix)) return {{"attn_qkv", queries + 2 * keys, queries + keys}};
    return {{layer_.own(spec_.query), queries, queries},
            {layer_.own(spec_.key), keys, keys},
            {layer_.own(spec_.value), keys, 0}};
  }

  /// Turns half-split RoPE pairs into interleaved ones in the first `rows` rows. Q and K are
  /// permuted alike, so the attention scores do not change.
  Stored in_rotary_order(const Stored& heads, int64_t rows) const {
    return rope_.is_stored_interleaved ? heads : halves_interleaved(heads, config_.head_size, rows);
  }

  const Loader& layer_;
  const ModelConfig& config_;
  const Rope& rope_;
  const Attention::Spec& spec_;
};

}  // namespace

Rope::Rope(const Loader& model, RopeOptions options)
    : is_stored_interleaved(std::exchange(options.interleaved, true)) {
  if (const std::optional<Device>& device = model.builder().device) table.emplace(*device, options);
}

Attention::Attention(const Loader& layer, const Rope& rope, const Spec& spec)
    : cache_(std::ssize(layer.needs().caches)), heads_(layer.config().heads), rope_(rope.table) {
  const ModelConfig& config = layer.config();
  layer.needs().caches.push_back({config.key_heads, config.head_size, layer.layer().window});
  attention_.window = layer.layer().window;

  const QkvLoader qkv(layer, rope, spec);
  projection_.norm = layer.norm(spec.norm);
  qkv_ = qkv.weights();
  projection_.bias = qkv.bias();
  projection_.query_norm = qkv.head_norm(spec.query_norm);
  projection_.key_norm = qkv.head_norm(spec.key_norm);
  projection_.exact_activations = layer.builder().exact_activations;
  if (spec.sinks) attention_.sinks = layer.built(layer.vector(layer.own(*spec.sinks), {heads_}));
  out_ = layer.built(
      layer.projection(spec.out, {config.width, heads_ * config.head_size}, spec.out_bias));
}

Tensor Attention::operator()(Pass& pass, const Tensor& x) const {
  const Tensor queries = pass.project(cache_, x, qkv_, heads_, rope_.value(), projection_);
  Tensor kept = pass.kept_rows(cache_, x);
  if (kept.extent(0) == 0) return kept;
  linear(pass.commands(), pass.attend(cache_, queries, attention_), out_.weights, kept,
         {.bias = out_.bias, .residual = kept, .exact_activations = projection_.exact_activations});
  return kept;
}

}  // namespace lanewise::models
