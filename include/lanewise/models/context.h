#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/models/generation.h>
#include <lanewise/models/speculation.h>

namespace [[gnu::visibility("default")]] lanewise {

struct ContextOptions {
  std::optional<int64_t> size;  ///< In tokens. `Model::context` if absent.
  /// Called after each layer of a prefill, with its progress in new tokens. It may throw to cancel
  /// the prefill.
  std::function<void(int64_t done, int64_t total)> progress;
  std::map<std::string, int64_t> tuning;  ///< For `Commands::set_tuning`.
  Draft draft;
  bool reproducible = false;  ///< As for an `Engine`.
};

/// Statistics of the latest reply. The times exclude kernel compilation.
struct ReplyStatistics {
  int64_t reused_tokens = 0;  ///< Prompt tokens that were already in the KV cache.
  int64_t read_tokens = 0;    ///< Prompt tokens that were prefilled.
  double read_seconds = 0;    ///< The time to the first token.
  int64_t generated_tokens = 0;
  /// Decode steps, one per token after the first. A GPU may run a few past a stop token.
  int64_t steps = 0;
  double step_seconds = 0;
  int64_t step_bytes = 0;  ///< The bytes of weights and KV cache that those steps had to read.
};

/// Receives a reply as it is generated, one piece per token. It returns false to stop the reply.
using TextSink = std::function<bool(const TextPiece&)>;

/// An engine for one sequence at a time, which runs on the caller's thread. Each call takes the
/// whole sequence, and computes only what follows its longest cached prefix. One thread at a time
/// may use a context, and any number of contexts may share a model.
///
/// On a CPU, a token's logits have the same bits however its sequence was split into calls, prefill
/// chunks and decode steps, and for any context size and number of threads.
///
/// Calls throw `invalid_argument` for an empty sequence, for one that does not fit, and for an id
/// outside the vocabulary. Generation throws `bad_format` if any logit of a step is NaN or
/// +infinity, or all are -infinity. The reply then ends, and the cache is cleared.
class Context {
 public:
  /// Throws `out_of_memory` if the device has no room for the cache.
  explicit Context(Model model, ContextOptions options = {});
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  ~Context();

  const Model& model() const;
  int64_t size() const;
  /// Empties the cache, so that the next call reuses nothing.
  void clear();

  /// The assistant's answer to the last message, without its reasoning.
  std::string answer(const std::vector<ChatMessage>& messages, const GenerateOptions& options = {},
                     const TextSink& sink = {});
  /// Continues a raw text, without the chat template. The names of special tokens in it are parsed
  /// as those tokens.
  std::string complete(std::string_view text, const GenerateOptions& options = {},
                       const TextSink& sink = {});

  /// Prefills a prompt and starts a reply. The context must have room for at least one more token.
  void start(std::span<const Token> prompt, const GenerateOptions& options = {});
  /// The same for a reply that may have text.
  void start_reply(Prompt prompt, const GenerateOptions& options = {});
  /// The reply's next piece, or nothing after the one that has its stop reason.
  std::optional<ReplyPiece> next_piece();
  /// The reply's next token, or nothing once it has stopped. A stop token is not returned. Any call
  /// that takes another sequence ends the reply.
  std::optional<Token> next();
  /// `none` until `next` has returned nothing.
  StopReason stop_reason() const;
  const ReplyStatistics& statistics() const;

  /// The next-token logits at each position, or at the `last` positions, as f32
  /// [tokens, vocabulary]. This call and `log_probabilities` pass NaN through, and suppress no
  /// token.
  Tensor logits(std::span<const Token> tokens, std::optional<int64_t> last = {});
  /// The natural logarithm of each token's probability, given those before it. The first token has
  /// none. With `last`, only the last so many tokens are scored.
  std::vector<float> log_probabilities(std::span<const Token> tokens,
                                       std::optional<int64_t> last = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct PerplexityOptions {
  int64_t window = 512;
  std::function<void(int64_t done, int64_t total)> progress;  ///< Counts windows. It may throw.
};

struct Perplexity {
  double value = 0;
  double error = 0;  ///< The standard error.
  int64_t scored_tokens = 0;
};

/// Perplexity by llama.cpp's method: the text is cut into whole windows, each starts with the
/// model's BOS if it has one, and the second half of each is scored. A shorter text is one window.
/// Throws `bad_format` if a log-probability is NaN or infinite.
Perplexity perplexity(const Model& model, std::string_view text,
                      const PerplexityOptions& options = {});

}  // namespace lanewise
