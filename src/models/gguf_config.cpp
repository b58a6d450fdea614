#include <cmath>

#include "base/fail.h"
#include "models/configs.h"

namespace lanewise::models {
namespace {

/// GGUF stores Llama 3's RoPE scaling as a tensor with a divisor for each frequency.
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

YarnScaling read_gguf_yarn(const Setting& keys, const ModelConfig& config, bool truncates) {
  YarnScaling yarn{.factor = keys["rope.scaling.factor"].number(),
                   .original_context =
                       keys["rope.scaling.original_context_length"].count(config.trained_context),
                   .beta_fast = keys["rope.scaling.yarn_beta_fast"].number(32),
                   .beta_slow = keys["rope.scaling.yarn_beta_slow"].number(1),
                   .truncates = keys["rope.scaling.yarn_truncate"].flag(truncates)};
  yarn.attention_factor = yarn_growth(yarn.factor) * keys["rope.scaling.attn_factor"].number(1);
  return yarn;
}

RopeOptions read_rope(const GgufKeys& gguf, const ModelConfig& config,
                      const GgufDefaults& defaults) {
  const auto& [file, keys] = gguf;
  RopeOptions rope{.size = config.head_size,
                   .base = keys["rope.freq_base"].number(10000),
                   .interleaved = defaults.interleaved_rope};
  const Setting rotated = keys["rope.dimension_count"];
  if (rotated.count(rope.size) != rope.size) rotated.refuse("heads that rotate as a whole");

  const Setting type = keys["rope.scaling.type"];
  const double factor = keys["rope.scaling.factor"].otherwise(keys["rope.scale_linear"]).number(0);
  if (type.text("linear") == "yarn") {
    rope.scaling = read_gguf_yarn(keys, config, defaults.yarn_truncates);
  } else if (type.text("linear") == "linear") {
    if (factor != 0 && factor != 1) rope.scaling = LinearScaling{factor};
  } else if (type.text() != "none") {
    type.refuse("none, linear and yarn");
  }
  if (type.text("") != "yarn") keys["rope.scaling.attn_factor"].expect_neutral(1);
  rope.frequencies = divided_frequencies(file, rope);
  return rope;
}

}  // namespace

ModelConfig read_transformer(const GgufKeys& gguf, const GgufDefaults& defaults) {
  const auto& [file, keys] = gguf;
  const StoredTensor* table = file.find("token_embd.weight");
  const bool has_table = table != nullptr && !table->shape.empty();

  ModelConfig config{
      .vocabulary = keys["vocab_size"].count(has_table ? table->shape[0] : 1),
      .width = keys["embedding_length"].count(),
      .norm_eps = static_cast<float>(keys["attention.layer_norm_rms_epsilon"].number()),
      .ties_embeddings = file.find("output.weight") == nullptr,
      .heads = keys["attention.head_count"].count(),
      .trained_context = keys["context_length"].whole(0)};
  config.key_heads = keys["attention.head_count_kv"].count(config.heads);
  config.head_size = keys["attention.key_length"].count(config.width / config.heads);
  const Setting value_size = keys["attention.value_length"];
  if (value_size.count(config.head_size) != config.head_size) value_size.refuse("that of the keys");
  if (!keys["attention.causal"].flag(true)) keys["attention.causal"].refuse("true");
  config.rope = read_rope(gguf, config, defaults);
  const Setting layers = keys["block_count"];
  if (layers.count() > most_layers) layers.refuse("up to 4096");
  config.layers.resize(layers.count());
  config.mlp_width = keys["feed_forward_length"].count();
  return config;
}

void read_expert_sizes(const GgufKeys& gguf, ModelConfig& config) {
  config.experts = gguf.keys["expert_count"].count();
  config.active_experts = gguf.keys["expert_used_count"].count();
  config.expert_width = gguf.keys["expert_feed_forward_length"].count();
}

bool GgufKeys::has_tensor(size_t layer, std::string_view name) const {
  return file.find(fmt::format("blk.{}.{}", layer, name)) != nullptr;
}

void GgufKeys::expect_all_read() const {
  // llama.cpp ignores these keys for the supported architectures. Its converter writes
  // yarn_attn_factor both for the complete attention factor and for a multiplier that transformers
  // ignores, so that key is ambiguous.
  keys.expect_rest_off({"rope.scaling.finetuned", "rope.scaling.original_context_length",
                        "rope.scaling.yarn_attn_factor", "rope.scaling.yarn_ext_factor",
                        "tensor_data_layout", "use_parallel_residual"});
}

}  // namespace lanewise::models
