#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"
#include "models/configs.h"

namespace lanewise::models {
namespace {

/// Llama 3's scaling comes as a tensor with a divisor for each frequency.
std::vector<double> divided_frequencies(const WeightFile& file, const RopeOptions& rope) {
  const StoredTensor* divisors = file.find("rope_freqs.weight");
  if (divisors == nullptr) return {};
  if (divisors->dtype != f32 || divisors->shape != Dims{rope.size / 2} ||
      rope.scaling.index() != 0) {
    fail(ErrorCode::bad_format, "{}: rope_freqs.weight must be f32 [{}], with no other scaling",
         file.paths()[0].string(), rope.size / 2);
  }
  std::vector<double> frequencies;
  for (const float divisor :
       HostArray(f32, divisors->shape, file.bytes(divisors->name)).to_vector<float>()) {
    const double exponent = -2.0 * static_cast<double>(frequencies.size()) / rope.size;
    frequencies.push_back(std::pow(rope.base, exponent) / divisor);
  }
  return frequencies;
}

YarnScaling read_gguf_yarn(const Setting& keys, const ModelConfig& config) {
  YarnScaling yarn{
      .factor = keys["rope.scaling.factor"].number(),
      .original_context =
          keys["rope.scaling.original_context_length"].count(config.trained_context),
      .beta_fast = keys["rope.scaling.yarn_beta_fast"].number(32),
      .beta_slow = keys["rope.scaling.yarn_beta_slow"].number(1),
      .truncates = keys["rope.scaling.yarn_truncate"].flag(config.architecture != "gpt_oss")};
  const double usual = 1 + 0.1 * std::log(std::max(yarn.factor, 1.0));
  yarn.attention_factor = keys["rope.scaling.yarn_attn_factor"].number(usual) *
                          keys["rope.scaling.attn_factor"].number(1);
  return yarn;
}

RopeOptions read_rope(const WeightFile& file, const Setting& keys, const ModelConfig& config) {
  // llama.cpp's converter reorders the rows of this architecture alone.
  RopeOptions rope{.size = config.head_size,
                   .base = keys["rope.freq_base"].number(10000),
                   .interleaved = config.architecture == "llama"};
  const Setting rotated = keys["rope.dimension_count"];
  if (rotated.count(rope.size) != rope.size) rotated.refuse("heads that rotate as a whole");
  keys["rope.scaling.finetuned"].flag(false);  // It changes nothing.

  const Setting type = keys["rope.scaling.type"];
  const double factor = keys["rope.scaling.factor"].otherwise(keys["rope.scale_linear"]).number(0);
  if (type.text("linear") == "yarn") {
    rope.scaling = read_gguf_yarn(keys, config);
  } else if (type.text("linear") == "linear") {
    if (factor != 0 && factor != 1) rope.scaling = LinearScaling{factor};
  } else if (type.text() != "none") {
    type.refuse("none, linear and yarn");
  }
  rope.frequencies = divided_frequencies(file, rope);
  return rope;
}

void read_layers(const WeightFile& file, const Setting& keys, ModelConfig& config) {
  const Setting layers = keys["block_count"];
  if (layers.count() > most_layers) layers.refuse("up to 4096");
  for (const char* joined : {"blk.0.attn_qkv.weight", "blk.0.ffn_gate_up_exps.weight"}) {
    if (file.find(joined) == nullptr) continue;
    fail(ErrorCode::unsupported, "{}: it has {}; convert the model without fusing its tensors",
         keys.file(), joined);
  }
  const bool is_gpt_oss = config.architecture == "gpt_oss";
  const bool has_experts = is_gpt_oss || config.architecture == "qwen3_moe";
  for (int64_t i = 0; i < layers.count(); ++i) {
    LayerConfig& layer = config.layers.emplace_back();
    if (is_gpt_oss && i % 2 == 0) layer.window = keys["attention.sliding_window"].count();
    layer.has_experts = has_experts && file.find(fmt::format("blk.{}.ffn_up.weight", i)) == nullptr;
  }
  config.mlp_width = keys["feed_forward_length"].count();
  if (has_experts) {
    config.experts = keys["expert_count"].count();
    config.active_experts = keys["expert_used_count"].count();
    config.expert_width = keys["expert_feed_forward_length"].count();
  }
  if (is_gpt_oss) config.swiglu = gpt_oss_swiglu;
  config.has_sinks = is_gpt_oss;
  config.has_head_norms = config.architecture.starts_with("qwen3");
  config.has_qkv_bias = file.find("blk.0.attn_q.bias") != nullptr;
  config.has_output_bias = file.find("blk.0.attn_output.bias") != nullptr;
  config.has_mlp_bias = is_gpt_oss || file.find("blk.0.ffn_up.bias") != nullptr;
}

std::vector<Token> stop_tokens(const WeightFile& file) {
  std::set<Token> stops;
  const Setting keys = Setting::of_gguf(file, "tokenizer.ggml.");
  for (const char* key : {"eos_token_id", "eot_token_id", "eom_token_id"}) {
    if (keys[key].exists()) stops.insert(static_cast<Token>(keys[key].whole()));
  }
  return {stops.begin(), stops.end()};
}

Sampling recommended_sampling(const WeightFile& file) {
  const Setting keys = Setting::of_gguf(file, "general.sampling.");
  Sampling sampling{.temperature = keys["temp"].number_if_there(),
                    .top_p = keys["top_p"].number_if_there(),
                    .min_p = keys["min_p"].number_if_there(),
                    .repetition_penalty = keys["penalty_repeat"].number_if_there()};
  if (keys["top_k"].exists()) sampling.top_k = keys["top_k"].whole();
  return sampling;
}

}  // namespace

ModelConfig config_of_gguf(const WeightFile& file) {
  const std::map<std::string_view, std::string> architectures{{"llama", "llama"},
                                                              {"qwen2", "qwen2"},
                                                              {"qwen3", "qwen3"},
                                                              {"qwen3moe", "qwen3_moe"},
                                                              {"gpt-oss", "gpt_oss"}};
  const Setting name = Setting::of_gguf(file, "general.")["architecture"];
  if (!architectures.contains(name.text()))
    name.refuse("llama, qwen2, qwen3, qwen3moe and gpt-oss");
  const Setting keys = Setting::of_gguf(file, std::string(name.text()) + ".");
  const StoredTensor* table = file.find("token_embd.weight");
  const bool has_table = table != nullptr && !table->shape.empty();

  ModelConfig config{
      .architecture = architectures.at(name.text()),
      .vocabulary = keys["vocab_size"].count(has_table ? table->shape[0] : 1),
      .width = keys["embedding_length"].count(),
      .norm_eps = static_cast<float>(keys["attention.layer_norm_rms_epsilon"].number()),
      .ties_embeddings = file.find("output.weight") == nullptr,
      .heads = keys["attention.head_count"].count(),
      .trained_context = keys["context_length"].whole(0),
      .stop_tokens = stop_tokens(file),
      .sampling = recommended_sampling(file)};
  config.key_heads = keys["attention.head_count_kv"].count(config.heads);
  config.head_size = keys["attention.key_length"].count(config.width / config.heads);
  const Setting value_size = keys["attention.value_length"];
  if (value_size.count(config.head_size) != config.head_size) value_size.refuse("that of the keys");
  if (!keys["attention.causal"].flag(true)) keys["attention.causal"].refuse("true");
  config.rope = read_rope(file, keys, config);
  read_layers(file, keys, config);
  keys.expect_rest_off();
  return config;
}

}  // namespace lanewise::models
