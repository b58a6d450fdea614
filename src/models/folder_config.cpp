#include <nlohmann/json.hpp>

#include "models/configs.h"

namespace lanewise::models {
namespace {

YarnScaling read_yarn(const Setting& rope, const ModelConfig& config) {
  const int64_t original = rope["original_max_position_embeddings"].count(config.trained_context);
  const double stretch =
      static_cast<double>(config.trained_context) / static_cast<double>(original);
  YarnScaling yarn{.factor = rope["factor"].number(stretch),
                   .original_context = original,
                   .beta_fast = rope["beta_fast"].number(32),
                   .beta_slow = rope["beta_slow"].number(1),
                   .truncates = rope["truncate"].flag(true),
                   .attention_factor = rope["attention_factor"].number_if_there()};
  // transformers ignores `mscale` or `mscale_all_dim` alone, but other engines do not. A lone one
  // is left unread here, so that `expect_rest_off` refuses it.
  if (!rope.json().contains("mscale") || !rope.json().contains("mscale_all_dim")) return yarn;
  const double above = rope["mscale"].number(0);
  const double below = rope["mscale_all_dim"].number(0);
  if (!yarn.attention_factor && above != 0 && below != 0)
    yarn.attention_factor = yarn_growth(yarn.factor, above) / yarn_growth(yarn.factor, below);
  return yarn;
}

RopeOptions read_rope(const Setting& file, const ModelConfig& config, const RopeOptions& defaults) {
  const Setting rope = file["rope_scaling"].otherwise(file["rope_parameters"]);
  RopeOptions options{
      .size = config.head_size,
      .base = rope["rope_theta"].otherwise(file["rope_theta"]).number(defaults.base)};
  const Setting share = rope["partial_rotary_factor"].otherwise(file["partial_rotary_factor"]);
  if (share.number(1) != 1) share.refuse("1");

  const Setting type = rope["rope_type"].otherwise(rope["type"]);
  if (!rope.exists()) {
    options.scaling = defaults.scaling;
  } else if (type.text("default") == "linear") {
    options.scaling = LinearScaling{rope["factor"].number()};
  } else if (type.text("default") == "llama3") {
    options.scaling = Llama3Scaling{rope["factor"].number(), rope["low_freq_factor"].number(),
                                    rope["high_freq_factor"].number(),
                                    rope["original_max_position_embeddings"].count()};
  } else if (type.text("default") == "yarn") {
    options.scaling = read_yarn(rope, config);
  } else if (type.text("default") != "default") {
    type.refuse("default, linear, llama3 and yarn");
  }
  // These keys are harmless: transformers reads them only for other types of scaling, or never.
  rope.expect_rest_off({"attn_factor", "extrapolation_factor", "factor", "finetuned",
                        "original_max_position_embeddings"});
  return options;
}

void refuse_other_models(const Setting& file, std::string_view quant_method) {
  const Setting activation = file["hidden_act"];
  if (activation.text("silu") != "silu" && activation.text() != "swish") activation.refuse("silu");
  if (!file["is_causal"].flag(true)) file["is_causal"].refuse("true");
  const Setting quantization = file["quantization_config"];
  const Setting method = quantization["quant_method"].otherwise(quantization);
  if (method.exists() && (quant_method.empty() || method.text() != quant_method))
    method.refuse("gpt-oss in mxfp4, and quantized models in GGUF");
  for (const char* key : {"quantization", "rope_interleaved", "attn_logit_softcapping",
                          "final_logit_softcapping", "dual_chunk_attention_config"})
    file[key].expect_off();
}

}  // namespace

ModelConfig read_transformer(const Setting& file, const FolderDefaults& defaults) {
  const Setting layers = file["num_hidden_layers"];
  if (layers.count() > most_layers) layers.refuse("up to 4096");

  ModelConfig config{.vocabulary = file["vocab_size"].count(),
                     .width = file["hidden_size"].count(),
                     .layers = std::vector<LayerConfig>(layers.count()),
                     .norm_eps = static_cast<float>(file["rms_norm_eps"].number(defaults.norm_eps)),
                     .ties_embeddings = file["tie_word_embeddings"].flag(false),
                     .heads = file["num_attention_heads"].count(),
                     .mlp_width = file["intermediate_size"].count(),
                     .trained_context = file["max_position_embeddings"].whole(0)};
  config.key_heads = file["num_key_value_heads"].count(config.heads);
  config.head_size = file["head_dim"].count(defaults.head_size > 0 ? defaults.head_size
                                                                   : config.width / config.heads);
  refuse_other_models(file, defaults.quant_method);
  config.rope = read_rope(file, config, defaults.rope);
  return config;
}

bool uses_sliding_window(const Setting& file) {
  return file["use_sliding_window"].flag(false) && !file["sliding_window"].is_null();
}

void read_windows(const Setting& file, const WindowDefaults& defaults, ModelConfig& config) {
  const std::vector<Setting> types = file["layer_types"].items();
  if (!types.empty() && types.size() != config.layers.size())
    file["layer_types"].fail_as_not("a list with an entry for each layer");
  for (int64_t i = 0; i < std::ssize(config.layers); ++i) {
    bool is_sliding = defaults.is_sliding(i) && defaults.is_used;
    if (!types.empty()) {
      is_sliding = types[i].text() == "sliding_attention";
      if (is_sliding ? !defaults.is_used : types[i].text() != "full_attention")
        types[i].refuse("full_attention, and sliding_attention where the window is in use");
    }
    if (is_sliding) config.layers[i].window = file["sliding_window"].count(defaults.size);
  }
}

void read_expert_counts(const Setting& file, ModelConfig& config) {
  config.experts = file["num_experts"].otherwise(file["num_local_experts"]).count();
  config.active_experts = file["num_experts_per_tok"].otherwise(file["experts_per_token"]).count();
}

}  // namespace lanewise::models
