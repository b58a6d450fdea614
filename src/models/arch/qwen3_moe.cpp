// Qwen3-MoE: Qwen3 with a mixture of experts in place of the MLP, in all layers or in some.

#include <functional>
#include <vector>

#include "models/arch/architecture.h"
#include "models/layers/attention.h"
#include "models/layers/experts.h"

namespace lanewise::models {
namespace qwen3_moe_parts {
namespace {

struct Settings {
  bool attention_bias = false;
  bool renormalizes = true;  ///< Whether the shares of the chosen experts sum to 1.
};

ModelConfig read_folder(const Setting& file) {
  ModelConfig config = read_transformer(file, {});
  read_windows(file, {.is_used = uses_sliding_window(file)}, config);
  read_expert_counts(file, config);
  config.expert_width = file["moe_intermediate_size"].count();
  for (size_t i = 0; i < config.layers.size(); ++i)
    config.layers[i].has_experts = (i + 1) % file["decoder_sparse_step"].count(1) == 0;
  for (const Setting& layer : file["mlp_only_layers"].items()) {
    if (layer.whole() < std::ssize(config.layers)) config.layers[layer.whole()].has_experts = false;
  }
  config.own = Settings{.attention_bias = file["attention_bias"].flag(false),
                        .renormalizes = file["norm_topk_prob"].flag(false)};
  return config;
}

ModelConfig read_gguf(const GgufKeys& gguf) {
  ModelConfig config = read_transformer(gguf, {});
  read_expert_sizes(gguf, config);
  for (size_t i = 0; i < config.layers.size(); ++i)
    config.layers[i].has_experts = !gguf.has_tensor(i, "ffn_up.weight");
  return config;
}

using FeedForward = std::function<Tensor(Pass&, const Tensor&)>;

FeedForward load_feed_forward(const Loader& layer, const Settings& settings) {
  const Name norm{"post_attention_layernorm", "ffn_norm"};
  if (!layer.layer().has_experts) return Mlp(layer, {.norm = norm});
  return Experts(layer, stored_experts(layer),
                 {.norm = norm,
                  .router = {"mlp.gate", "ffn_gate_inp"},
                  .softmax_first = !settings.renormalizes});
}

struct Block {
  Attention attention;
  FeedForward feed_forward;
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
                               .qkv_bias = settings.attention_bias,
                               .out_bias = settings.attention_bias,
                               .query_norm = Name{"self_attn.q_norm", "attn_q_norm"},
                               .key_norm = Name{"self_attn.k_norm", "attn_k_norm"}});
    blocks.push_back({attention, load_feed_forward(layer, settings)});
  }

  const auto forward = [embedding, blocks](Pass& pass) {
    Tensor x = embedding(pass);
    for (const auto& [attention, feed_forward] : blocks) {
      x = attention(pass, x);
      x = feed_forward(pass, x);
    }
    return x;
  };
  return {head, forward};
}

}  // namespace
}  // namespace qwen3_moe_parts

extern const Architecture qwen3_moe{"qwen3_moe", "qwen3moe", qwen3_moe_parts::read_folder,
                                    qwen3_moe_parts::read_gguf, qwen3_moe_parts::load};

}  // namespace lanewise::models
