#include "suite/models/shapes.h"

namespace lanewise::suite {
namespace {

ModelShape in_one_format(const std::string& name, const ModelConfig& config,
                         const std::string& format) {
  return {name, config, format, [format](const std::string& tensor) {
            return tensor.ends_with("ffn_gate_inp.weight") ? "bf16" : format;
          }};
}

/// For 32 layers: the LM head is q6_k, and so are V and the down projection in the first and last
/// eighth of the layers, and in every third one between.
std::string q4_k_m_format(const std::string& tensor) {
  if (tensor == "output.weight") return "q6_k";
  if (!tensor.ends_with("attn_v.weight") && !tensor.ends_with("ffn_down.weight")) return "q4_k";
  const int layer = std::stoi(tensor.substr(tensor.find('.') + 1));
  return layer < 4 || layer >= 28 || (layer - 4) % 3 == 2 ? "q6_k" : "q4_k";
}

}  // namespace

ModelShape llama_1b() {
  return in_one_format(
      "llama-3.2-1b",
      {.architecture = "llama",
       .vocabulary = 128256,
       .width = 2048,
       .layers = std::vector<LayerConfig>(16),
       .ties_embeddings = true,
       .heads = 32,
       .key_heads = 8,
       .head_size = 64,
       .rope = {.size = 64, .base = 500000, .scaling = Llama3Scaling{.factor = 32}},
       .mlp_width = 8192},
      "bf16");
}

ModelShape llama_8b(const std::string& format) {
  ModelShape shape = in_one_format("llama-3-8b",
                                   {.architecture = "llama",
                                    .vocabulary = 128256,
                                    .width = 4096,
                                    .layers = std::vector<LayerConfig>(32),
                                    .heads = 32,
                                    .key_heads = 8,
                                    .head_size = 128,
                                    .rope = {.size = 128, .base = 500000},
                                    .mlp_width = 14336},
                                   format);
  if (format == "q4_k_m") shape.format_of = q4_k_m_format;
  return shape;
}

ModelShape tiny_llama() {
  return in_one_format("tiny",
                       {.architecture = "llama",
                        .vocabulary = 256,
                        .width = 32,
                        .layers = std::vector<LayerConfig>(1),
                        .heads = 1,
                        .key_heads = 1,
                        .head_size = 32,
                        .rope = {.size = 32},
                        .mlp_width = 32},
                       "bf16");
}

ModelShape qwen3_30b() {
  return in_one_format("qwen3-30b-a3b",
                       {.architecture = "qwen3_moe",
                        .vocabulary = 151936,
                        .width = 2048,
                        .layers = std::vector(48, LayerConfig{.has_experts = true}),
                        .heads = 32,
                        .key_heads = 4,
                        .head_size = 128,
                        .rope = {.size = 128, .base = 1e6},
                        .experts = 128,
                        .active_experts = 8,
                        .expert_width = 768},
                       "q4_0");
}

ModelShape gpt_oss_20b() {
  ModelConfig config{.architecture = "gpt_oss",
                     .vocabulary = 201088,
                     .width = 2880,
                     .layers = std::vector(24, LayerConfig{.has_experts = true}),
                     .heads = 64,
                     .key_heads = 8,
                     .head_size = 64,
                     .rope = {.size = 64,
                              .base = 150000,
                              .scaling = YarnScaling{.factor = 32, .truncates = false}},
                     .experts = 32,
                     .active_experts = 4,
                     .expert_width = 2880};
  for (size_t i = 0; i < config.layers.size(); i += 2) config.layers[i].window = 128;
  return {"gpt-oss-20b", config, "mxfp4", [](const std::string& tensor) {
            return tensor.ends_with("_exps.weight") ? "mxfp4" : "bf16";
          }};
}

ModelShape smollm2_135m(const std::string& format) {
  return {"smollm2-135m",
          {.architecture = "llama",
           .vocabulary = 49152,
           .width = 576,
           .layers = std::vector<LayerConfig>(30),
           .ties_embeddings = true,
           .heads = 9,
           .key_heads = 3,
           .head_size = 64,
           .rope = {.size = 64, .base = 100000},
           .mlp_width = 1536},
          format,
          [format](const std::string& tensor) {
            return tensor == "token_embd.weight" ? "q8_0" : format;
          }};
}

}  // namespace lanewise::suite
