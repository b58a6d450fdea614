#include "models/assemble.h"

#include <array>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::models {
namespace {

constexpr int64_t packed_unit = 32;

/// Each lacks ".weight" or ".bias", and from `attention_norm` on, its layer's prefix.
struct Names {
  std::string embeddings, norm, unembedding, layers;
  std::string attention_norm, query, key, value, out, query_norm, key_norm, sinks;
  std::string feed_forward_norm, gate, up, down, router;
};

Names names_in_folder(bool is_gpt_oss) {
  return {.embeddings = "model.embed_tokens",
          .norm = "model.norm",
          .unembedding = "lm_head",
          .layers = "model.layers",
          .attention_norm = "input_layernorm",
          .query = "self_attn.q_proj",
          .key = "self_attn.k_proj",
          .value = "self_attn.v_proj",
          .out = "self_attn.o_proj",
          .query_norm = "self_attn.q_norm",
          .key_norm = "self_attn.k_norm",
          .sinks = "self_attn.sinks",
          .feed_forward_norm = "post_attention_layernorm",
          .gate = "mlp.gate_proj",
          .up = "mlp.up_proj",
          .down = "mlp.down_proj",
          .router = is_gpt_oss ? "mlp.router" : "mlp.gate"};
}

Names names_in_gguf(bool is_gpt_oss) {
  return {.embeddings = "token_embd",
          .norm = "output_norm",
          .unembedding = "output",
          .layers = "blk",
          .attention_norm = "attn_norm",
          .query = "attn_q",
          .key = "attn_k",
          .value = "attn_v",
          .out = "attn_output",
          .query_norm = "attn_q_norm",
          .key_norm = "attn_k_norm",
          .sinks = "attn_sinks.weight",
          .feed_forward_norm = is_gpt_oss ? "post_attention_norm" : "ffn_norm",
          .gate = "ffn_gate",
          .up = "ffn_up",
          .down = "ffn_down",
          .router = "ffn_gate_inp"};
}

/// A projection that has yet to be built.
struct Pair {
  Stored weights;
  std::optional<Stored> bias;
};

Pair interleaved(const Pair& even, const Pair& odd) {
  Pair both{interleaved(even.weights, odd.weights)};
  if (even.bias && odd.bias) both.bias = interleaved(*even.bias, *odd.bias);
  return both;
}

class Assembler {
 public:
  Assembler(const ModelConfig& config, Source& source, const Builder& build)
      : c_(config),
        source_(source),
        build_(build),
        is_gpt_oss_(config.architecture == "gpt_oss"),
        names_(source.is_gguf() ? names_in_gguf(is_gpt_oss_) : names_in_folder(is_gpt_oss_)) {}

  DecoderWeights decoder() {
    const Dims table{c_.vocabulary, c_.width};
    DecoderWeights all{.embeddings = built(pair(names_.embeddings, table, false)).weights};
    all.unembedding =
        c_.ties_embeddings ? all.embeddings : built(pair(names_.unembedding, table, false)).weights;
    all.norm = norm(vector(names_.norm + ".weight", {c_.width}));
    for (const LayerConfig& layer : c_.layers) {
      prefix_ = fmt::format("{}.{}.", names_.layers, all.layers.size());
      all.layers.push_back({attention(), feed_forward(layer)});
    }
    return all;
  }

 private:
  Stored matrix(const std::string& name, const Dims& shape) const {
    return source_.matrix(prefix_ + name, shape);
  }
  Stored vector(const std::string& name, const Dims& shape) const {
    return source_.vector(prefix_ + name, shape);
  }

  Pair pair(const std::string& name, const Dims& shape, bool has_bias) const {
    Pair found{matrix(name + ".weight", shape)};
    if (has_bias) found.bias = vector(name + ".bias", shape.without(shape.size() - 1));
    return found;
  }

  Projection built(const Pair& pair) const {
    return {build_.matrix(pair.weights), pair.bias ? build_.vector(*pair.bias) : Tensor()};
  }
  RmsNorm norm(const Stored& weight) const { return {build_.vector(weight), c_.norm_eps}; }

  /// Queries and keys change alike, so their products stay the same.
  Stored in_rotary_order(const Stored& heads) const {
    return c_.rope.interleaved ? heads : halves_interleaved(heads, c_.head_size);
  }

  AttentionWeights attention() const {
    AttentionWeights w{.norm = norm(vector(names_.attention_norm + ".weight", {c_.width}))};
    std::vector<std::vector<Stored>> runs;  // Of one type each.
    std::vector<Stored> biases;
    for (const std::string& name : {names_.query, names_.key, names_.value}) {
      const int64_t rows = (name == names_.query ? c_.heads : c_.key_heads) * c_.head_size;
      const auto [weights, bias] = pair(name, {rows, c_.width}, c_.has_qkv_bias);
      const bool rotates = name != names_.value;
      if (runs.empty() || runs.back()[0].type != weights.type) runs.emplace_back();
      runs.back().push_back(rotates ? in_rotary_order(weights) : weights);
      if (bias) biases.push_back(rotates ? in_rotary_order(*bias) : *bias);
    }
    for (const std::vector<Stored>& run : runs) w.qkv.push_back(build_.matrix(joined(run)));
    if (c_.has_qkv_bias) w.qkv_bias = build_.vector(joined(biases));
    if (c_.has_head_norms) {
      w.query_norm = norm(in_rotary_order(vector(names_.query_norm + ".weight", {c_.head_size})));
      w.key_norm = norm(in_rotary_order(vector(names_.key_norm + ".weight", {c_.head_size})));
    }
    if (c_.has_sinks) w.sinks = build_.vector(vector(names_.sinks, {c_.heads}));
    w.out = built(pair(names_.out, {c_.width, c_.heads * c_.head_size}, c_.has_output_bias));
    return w;
  }

  FeedForwardWeights feed_forward(const LayerConfig& layer) const {
    FeedForwardWeights w{.norm = norm(vector(names_.feed_forward_norm + ".weight", {c_.width}))};
    auto [gate_up, down] =
        layer.has_experts ? experts() : three_matrices("", {c_.mlp_width, c_.width});
    if (layer.has_experts) {
      w.router = built(pair(names_.router, {c_.experts, c_.width}, c_.has_mlp_bias));
      // A gate of zero lets nothing through.
      const int64_t width = loaded_expert_width(c_);
      gate_up.weights = padded(gate_up.weights, -2, 2 * width);
      if (gate_up.bias) gate_up.bias = padded(*gate_up.bias, -2, 2 * width);
      down.weights = padded(down.weights, -1, width);
    }
    w.gate_up = built(gate_up);
    w.down = built(down);
    return w;
  }

  /// `shape` is that of the gates.
  std::array<Pair, 2> three_matrices(const std::string& suffix, Dims shape) const {
    const Pair gate = pair(names_.gate + suffix, shape, c_.has_mlp_bias);
    const Pair up = pair(names_.up + suffix, shape, c_.has_mlp_bias);
    std::swap(shape.end()[-2], shape.back());
    return {interleaved(gate, up), pair(names_.down + suffix, shape, c_.has_mlp_bias)};
  }

  std::array<Pair, 2> experts() const {
    const int64_t wide = 2 * c_.expert_width;
    if (source_.is_gguf()) return three_matrices("_exps", {c_.experts, c_.expert_width, c_.width});
    if (is_gpt_oss_) {
      return {gpt_oss_experts("mlp.experts.gate_up_proj", wide, c_.width),
              gpt_oss_experts("mlp.experts.down_proj", c_.width, c_.expert_width)};
    }
    if (source_.has(prefix_ + "mlp.experts.gate_up_proj")) {
      const Stored halves = matrix("mlp.experts.gate_up_proj", {c_.experts, wide, c_.width});
      return {Pair{halves_interleaved(halves, wide)},
              Pair{matrix("mlp.experts.down_proj", {c_.experts, c_.width, c_.expert_width})}};
    }
    const Dims shape{c_.expert_width, c_.width};
    return {Pair{interleaved(each_expert("gate_proj", shape), each_expert("up_proj", shape))},
            Pair{each_expert("down_proj", {c_.width, c_.expert_width})}};
  }

  Stored each_expert(std::string_view name, const Dims& shape) const {
    std::vector<Stored> all;
    for (int64_t i = 0; i < c_.experts; ++i)
      all.push_back(matrix(fmt::format("mlp.experts.{}.{}.weight", i, name), shape));
    return stacked(all);
  }

  /// Unless they are quantized, the matrices are stored with their inputs first.
  Pair gpt_oss_experts(const std::string& name, int64_t rows, int64_t columns) const {
    return {source_.has(prefix_ + name + "_blocks")
                ? matrix(name, {c_.experts, rows, columns})
                : transposed(matrix(name, {c_.experts, columns, rows})),
            vector(name + "_bias", {c_.experts, rows})};
  }

  const ModelConfig& c_;
  Source& source_;
  const Builder& build_;
  bool is_gpt_oss_;
  Names names_;
  std::string prefix_;
};

void check_limits(const ModelConfig& c) {
  const auto expect = [](bool holds, const std::string& otherwise) {
    if (!holds) fail(ErrorCode::unsupported, "{}", otherwise);
  };
  expect(c.heads % c.key_heads == 0,
         fmt::format("its {} heads cannot share {} key heads evenly", c.heads, c.key_heads));
  expect(c.head_size >= 2 && c.head_size <= 512 && c.head_size % 2 == 0,
         fmt::format("its heads have {} elements, not an even number up to 512", c.head_size));
  if (c.experts == 0) return;
  expect(c.active_experts <= c.experts && c.experts <= UINT16_MAX,
         fmt::format("it takes {} of {} experts, of which there may be 65535", c.active_experts,
                     c.experts));
  expect(c.width % packed_unit == 0,
         fmt::format("its width is {}, but experts need a multiple of {}", c.width, packed_unit));
}

}  // namespace

int64_t loaded_expert_width(const ModelConfig& config) {
  return round_up(config.expert_width, packed_unit);
}

DecoderWeights assemble(const ModelConfig& config, Source& source, const Builder& build) {
  check_limits(config);
  return Assembler(config, source, build).decoder();
}

}  // namespace lanewise::models
