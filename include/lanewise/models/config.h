#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <lanewise/ops/rope.h>
#include <lanewise/text/tokenizer.h>

namespace [[gnu::visibility("default")]] lanewise {

/// The sampling settings. Each is as for `sample`, and off if it is absent.
struct Sampling {
  /// If absent it is 0 (greedy decoding), unless a filter or a seed is given, which makes it 1.
  std::optional<float> temperature;
  std::optional<int64_t> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repetition_penalty;

  bool operator==(const Sampling&) const = default;
};

struct LayerConfig {
  std::optional<int64_t> window;  ///< The sliding window, including the token's own position.
  bool has_experts = false;
};

/// A model's sizes and its generation settings.
struct ModelConfig {
  std::string architecture;  ///< "llama", "qwen2", "qwen3", "qwen3_moe" or "gpt_oss".
  int64_t vocabulary = 0;
  int64_t width = 0;
  std::vector<LayerConfig> layers;
  float norm_eps = 1e-6f;
  bool ties_embeddings = false;  ///< Whether the LM head shares the embedding table.

  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  RopeOptions rope;  ///< For the order of the Q and K rows in the checkpoint.

  int64_t mlp_width = 0;  ///< In the layers without experts.
  int64_t experts = 0;
  int64_t active_experts = 0;
  int64_t expert_width = 0;

  std::any own;  ///< The settings that only its architecture has, for the library's own use.

  int64_t trained_context = 0;     ///< 0 if the files do not say.
  std::vector<Token> stop_tokens;  ///< A `Model` adds those of its tokenizer and chat template.
  Sampling sampling;               ///< The checkpoint's recommended settings.

  // These apply to every reply, greedy or sampled. Ids outside the vocabulary are ignored.
  std::vector<Token> suppressed_tokens;        ///< Never generated.
  std::vector<Token> suppressed_first_tokens;  ///< Never the first token of a reply.
  int64_t min_new_tokens = 0;  ///< No stop token is chosen until a reply has this many tokens.
  int64_t min_length = 0;      ///< Nor until the prompt and the reply together have this many.

  // These two limit a reply for which no `max_tokens` is given.
  std::optional<int64_t> max_new_tokens;
  std::optional<int64_t> max_length;  ///< Includes the prompt, and is ignored for a longer prompt.
};

}  // namespace lanewise
