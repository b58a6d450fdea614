// Llama 2 and 3, and SmolLM: pre-norm layers of attention, with RoPE and GQA, and a SwiGLU MLP.

#include <vector>

#include "models/arch/architecture.h"
#include "models/layers/attention.h"
#include "models/layers/mlp.h"

namespace lanewise::models {
namespace llama_parts {
namespace {

struct Settings {
  bool attention_bias = false;
  bool mlp_bias = false;
};

ModelConfig read_folder(const Setting& file) {
  ModelConfig config = read_transformer(file, {});
  read_windows(file, {}, config);
  config.own = Settings{.attention_bias = file["attention_bias"].flag(false),
                        .mlp_bias = file["mlp_bias"].flag(false)};
  return config;
}

ModelConfig read_gguf(const GgufKeys& gguf) {
  // llama.cpp's converter permutes Q and K into interleaved pairs.
  return read_transformer(gguf, {.interleaved_rope = true});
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
    const Attention attention(layer, rope,
                              {.norm = {"input_layernorm", "attn_norm"},
                               .qkv_bias = settings.attention_bias,
                               .out_bias = settings.attention_bias});
    const Mlp mlp(layer,
                  {.norm = {"post_attention_layernorm", "ffn_norm"}, .bias = settings.mlp_bias});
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
}  // namespace llama_parts

extern const Architecture llama{"llama", "llama", llama_parts::read_folder, llama_parts::read_gguf,
                                llama_parts::load};

}  // namespace lanewise::models
