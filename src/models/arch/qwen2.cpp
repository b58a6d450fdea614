// Qwen2 and Qwen2.5: Llama with biases on Q, K and V. The later layers may have a sliding window.

#include <vector>

#include "models/arch/architecture.h"
#include "models/layers/attention.h"
#include "models/layers/mlp.h"

namespace lanewise::models {
namespace qwen2_parts {
namespace {

struct Settings {
  bool qkv_bias = true;
};

ModelConfig read_folder(const Setting& file) {
  ModelConfig config = read_transformer(file, {});
  const auto is_sliding = [&](int64_t layer) {
    return layer >= file["max_window_layers"].whole(28);
  };
  read_windows(file, {.is_used = uses_sliding_window(file), .is_sliding = is_sliding}, config);
  return config;
}

ModelConfig read_gguf(const GgufKeys& gguf) {
  ModelConfig config = read_transformer(gguf, {});
  config.own = Settings{.qkv_bias = false};  // As in llama.cpp, a file may lack them.
  return config;
}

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
    const Attention attention(
        layer, rope, {.norm = {"input_layernorm", "attn_norm"}, .qkv_bias = settings.qkv_bias});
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
}  // namespace qwen2_parts

extern const Architecture qwen2{"qwen2", "qwen2", qwen2_parts::read_folder, qwen2_parts::read_gguf,
                                qwen2_parts::load};

}  // namespace lanewise::models
