// Qwen3: Llama with an RMSNorm of each query and key head (QK-norm). The later layers may have a
// sliding window.

#include <vector>

#include "models/arch/architecture.h"
#include "models/layers/attention.h"
#include "models/layers/mlp.h"

namespace lanewise::models {
namespace qwen3_parts {
namespace {

struct Settings {
  bool attention_bias = false;
};

ModelConfig read_folder(const Setting& file) {
  ModelConfig config = read_transformer(file, {.head_size = 128});
  const auto is_sliding = [&](int64_t layer) {
    return layer >= file["max_window_layers"].whole(28);
  };
  read_windows(file, {.is_used = uses_sliding_window(file), .is_sliding = is_sliding}, config);
  config.own = Settings{.attention_bias = file["attention_bias"].flag(false)};
  return config;
}

ModelConfig read_gguf(const GgufKeys& gguf) { return read_transformer(gguf, {}); }

struct Block {
  Attention attention;
  Mlp mlp;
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
    const Mlp mlp(layer, {.norm = {"post_attention_layernorm", "ffn_norm"}});
    blocks.push_back({attention, mlp});
  }

  const auto forward = [embedding, blocks](Pass& pass) {
    Tensor x = embedding(pass);
    for (const auto& [attention, mlp] : blocks) {
      x = attention(pass, x);
      x = mlp(pass, x);
    }
    return x;
  };
  return {head, forward};
}

}  // namespace
}  // namespace qwen3_parts

extern const Architecture qwen3{"qwen3", "qwen3", qwen3_parts::read_folder, qwen3_parts::read_gguf,
                                qwen3_parts::load};

}  // namespace lanewise::models
