#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/models/generation.h>
#include <lanewise/models/model.h>

#include "grammar/backend.h"

namespace lanewise::engine {

inline constexpr int64_t most_top_logprobs = 20;

/// The settings of `sample`, with every default filled in. These defaults are greedy decoding.
struct Filters {
  float temperature = 0;
  int32_t top_k = 0;
  float top_p = 1;
  float min_p = 0;

  bool drops_tokens() const { return top_k > 0 || top_p < 1 || min_p > 0; }
  bool operator==(const Filters&) const = default;
};

struct Penalties {
  float repetition = 1;
  float frequency = 0;
  float presence = 0;

  bool operator==(const Penalties&) const = default;
};

/// Adds `bias` to a token's logit, for the tokens of the sequence before position `until`.
struct LogitEdit {
  Token token;
  float bias;
  int64_t until = INT64_MAX;
};

/// A request's options, checked and merged with the model's own.
struct Settings {
  /// Throws `invalid_argument` for a bad option or token, or if the prompt leaves no room for a
  /// reply in `context` tokens. It compiles the request's grammar, which may take seconds.
  static Settings of(const Model& model, const Prompt& prompt, const GenerateOptions& options,
                     int64_t context);

  /// The seed of one of the request's completions.
  uint64_t seed_of(int64_t index) const;

  Filters filters;
  Penalties penalties;
  uint64_t seed = 0;
  std::vector<LogitEdit> edits;  ///< The logit bias, and the tokens that the model suppresses.
  std::optional<int64_t> logprobs;
  std::vector<Token> stop_tokens;
  std::vector<std::string> stop_strings;
  int64_t most_length = 0;  ///< Of the prompt and the reply together.
  StopReason at_most_length = StopReason::max_tokens;
  std::shared_ptr<const grammar::Grammar> grammar;  ///< Null if any reply will do.
  bool opens_text = false;  ///< Whether the reply is decoded as the start of a text.
};

/// Throws `invalid_argument` unless there are 1 to `context` tokens, all in the vocabulary.
void check_tokens(const ModelConfig& config, std::span<const Token> tokens, int64_t context);

}  // namespace lanewise::engine
