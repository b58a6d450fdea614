#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lanewise/models/config.h>

// What a `Context` and an `Engine` are asked to generate, and what they give back.

namespace [[gnu::visibility("default")]] lanewise {

/// The tokens that a reply follows, and how that reply becomes text.
struct Prompt {
  enum class Kind : uint8_t {
    tokens,  ///< The reply has no text, unless there are stop strings. It needs no tokenizer then.
    text,    ///< The reply continues a text; see `TextStream::of_continuation`.
    chat,    ///< The reply is the assistant's answer; see `TextStream::of_reply`.
  };

  // NOLINTNEXTLINE(google-explicit-constructor)
  Prompt(std::vector<Token> ids, Kind of_kind = Kind::tokens)
      : tokens(std::move(ids)), kind(of_kind) {}
  /// A raw text. The names of special tokens in it are parsed as those tokens.
  static Prompt of_text(const Tokenizer& tokenizer, std::string_view text);
  static Prompt of_chat(const Tokenizer& tokenizer, const std::vector<ChatMessage>& messages,
                        const ChatOptions& options = {});

  std::vector<Token> tokens;
  Kind kind;
  std::string tools;  ///< Those of `of_chat`'s options. The reply may call them.
};

/// The logits get `logit_bias` first, then the penalties, and then the temperature and the filters.
/// The random number for a token depends only on the seed and on the token's position.
struct GenerateOptions {
  std::optional<int64_t> max_tokens;              ///< The model's own limit if absent.
  Sampling sampling;                              ///< An absent setting takes the model's value.
  std::optional<uint64_t> seed;                   ///< A random one if absent.
  std::optional<std::vector<Token>> stop_tokens;  ///< In place of the model's.
  ChatOptions chat;                               ///< For `Context::answer`.

  /// Stop strings: at most 64, of 1 to 1024 bytes each. The text ends before the first one to be
  /// completed, and no part of that one is ever given out. The tokens end with the one that
  /// completed it. They do not apply to the reasoning.
  std::vector<std::string> stop;
  float presence_penalty = 0;   ///< As for `sample`. It counts the reply's tokens only.
  float frequency_penalty = 0;  ///< Likewise.
  /// Added to the logits of these tokens. -infinity bans a token.
  std::map<Token, float> logit_bias;
  /// If given, each token comes with its log-probability, and with the most likely tokens in its
  /// place: this many, from 0 to 20. They are the model's own, before any bias, penalty,
  /// temperature or filter.
  std::optional<int64_t> logprobs;
  /// The number of independent completions, from 1 to 1024, which share the prompt's KV cache. The
  /// first is the one that n = 1 gives. Only an `Engine` takes more than 1.
  int64_t n = 1;

  // At most one of the next three may be given. The answer then matches it, unless a limit or a
  // stop string cuts it short. The reasoning before the answer is free.
  std::string json_schema;
  std::string regex;
  std::string grammar;  ///< In GBNF, with a rule named `root`.
  ToolChoice tool_choice;
};

enum class StopReason : uint8_t {
  none,
  stop_token,
  max_tokens,
  context_full,
  stop_string,
  cancelled
};

/// The enumerator's name, such as "stop_token".
std::string_view stop_reason_name(StopReason reason);

struct TokenLogprobs {
  float logprob = 0;                         ///< Of the token that was chosen.
  std::vector<std::pair<Token, float>> top;  ///< The most likely first.

  bool operator==(const TokenLogprobs&) const = default;
};

/// The next part of a completion. Each token has a piece of its own. One more piece ends the
/// completion: it has the stop reason, any text that was held back, and no token. A stop token is
/// not given out.
struct ReplyPiece {
  int64_t index = 0;  ///< Which of the `n` completions it belongs to.
  std::optional<Token> token;
  TextPiece text;
  std::optional<TokenLogprobs> logprobs;
  StopReason stop_reason = StopReason::none;
};

struct ToolCall {
  std::string name;
  std::string arguments;  ///< A JSON object, unless the reply was cut short.

  bool operator==(const ToolCall&) const = default;
};

/// All the pieces of one completion, joined.
struct Completion {
  std::vector<Token> tokens;
  std::string text;  ///< Without the reasoning.
  std::string reasoning;
  std::vector<TokenLogprobs> logprobs;  ///< One for each token, if they were asked for.
  StopReason stop_reason = StopReason::none;
  std::vector<ToolCall> tool_calls;

  void append(const ReplyPiece& piece);
};

}  // namespace lanewise
