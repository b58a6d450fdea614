// gpt-oss: attention with sinks and YaRN, over a sliding window in every other layer, and a mixture
// of experts with a clamped SwiGLU. Every projection has a bias.

#include <string>
#include <vector>

#include "models/arch/architecture.h"
#include "models/layers/attention.h"
#include "models/layers/experts.h"

namespace lanewise::models {
namespace gpt_oss_parts {
namespace {

struct Settings {
  bool qkv_bias = true;
  bool out_bias = true;
  Swiglu swiglu{.limit = 7, .alpha = 1.702f, .offset = 1};
};

bool is_sliding(int64_t layer) { return layer % 2 == 0; }

ModelConfig read_folder(const Setting& file) {
  ModelConfig config = read_transformer(
      file, {.norm_eps = 1e-5,
             .head_size = 64,
             .rope = {.base = 150000, .scaling = YarnScaling{.factor = 32, .truncates = false}},
             .quant_method = "mxfp4"});
  read_windows(file, {.is_used = true, .is_sliding = is_sliding, .size = 128}, config);
  read_expert_counts(file, config);
  config.expert_width = config.mlp_width;
  for (LayerConfig& layer : config.layers) layer.has_experts = true;
  const bool has_bias = file["attention_bias"].flag(true);
  Settings settings{.qkv_bias = has_bias, .out_bias = has_bias};
  settings.swiglu.limit = file["swiglu_limit"].number_if_there().value_or(settings.swiglu.limit);
  config.own = settings;
  return config;
}

ModelConfig read_gguf(const GgufKeys& gguf) {
  ModelConfig config = read_transformer(gguf, {.yarn_truncates = false});
  for (int64_t i = 0; i < std::ssize(config.layers); ++i) {
    if (is_sliding(i)) config.layers[i].window = gguf.keys["attention.sliding_window"].count();
    config.layers[i].has_experts = true;
  }
  read_expert_sizes(gguf, config);
  config.own =
      Settings{.qkv_bias = gguf.has_tensor(0, "attn_q.bias") || gguf.has_tensor(0, "attn_qkv.bias"),
               .out_bias = gguf.has_tensor(0, "attn_output.bias")};
  return config;
}

/// In a folder, the gate and up rows are interleaved already. Unless the experts are in MXFP4
/// blocks, they are stored transposed, as [experts, K, N].
StoredMlp take_experts(const Loader& layer) {
  if (layer.is_gguf()) return stored_experts(layer, true);
  const ModelConfig& c = layer.config();
  const auto take = [&](const std::string& name, int64_t n, int64_t k) -> StoredProjection {
    return {layer.has(name + "_blocks") ? layer.matrix(name, {c.experts, n, k})
                                        : transposed(layer.matrix(name, {c.experts, k, n})),
            layer.vector(name + "_bias", {c.experts, n})};
  };
  return {take("mlp.experts.gate_up_proj", 2 * c.expert_width, c.width),
          take("mlp.experts.down_proj", c.width, c.expert_width)};
}

struct Block {
  Attention attention;
  Experts experts;
};

Network load(const Loader& model) {
  const auto settings = own_settings<Settings>(model);
  const Rope rope(model, model.config().rope);
  const Embedding embedding(model);
  const LmHead head(model, embedding);
  std::vector<Block> blocks;
  for (const Loader& layer : model.layers()) {
    const Attention attention(layer, rope,
                              {.norm = {"input_layernorm", "attn_norm"},
                               .qkv_bias = settings.qkv_bias,
                               .out_bias = settings.out_bias,
                               .sinks = Name{"self_attn.sinks", "attn_sinks.weight"}});
    const Experts experts(layer, take_experts(layer),
                          {.norm = {"post_attention_layernorm", "post_attention_norm"},
                           .router = {"mlp.router", "ffn_gate_inp"},
                           .router_bias = true,
                           .swiglu = settings.swiglu});
    blocks.push_back({attention, experts});
  }

  const auto forward = [embedding, blocks](Pass& pass) {
    Tensor x = embedding(pass);
    for (const auto& [attention, experts] : blocks) {
      x = attention(pass, x);
      x = experts(pass, x);
    }
    return x;
  };
  return {head, forward};
}

}  // namespace
}  // namespace gpt_oss_parts

extern const Architecture gpt_oss{"gpt_oss", "gpt-oss", gpt_oss_parts::read_folder,
                                  gpt_oss_parts::read_gguf, gpt_oss_parts::load};

}  // namespace lanewise::models
