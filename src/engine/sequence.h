#pragma once

#include <any>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "engine/guide.h"
#include "engine/page_cache.h"
#include "engine/settings.h"

namespace lanewise::engine {

/// Replaces the sampled token if any logit is NaN or +infinity, or all are -infinity.
inline constexpr Token no_token = -2;

struct Sampled {
  Token token = no_token;
  std::optional<TokenLogprobs> logprobs;
};

/// Hears what becomes of a sequence. After a token that it declines, or any other call, the
/// sequence has ended. A cancelled sequence's listener is told nothing. No call may throw.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Gives whether to go on.
  virtual bool on_token(const Sampled& sampled) = 0;
  virtual void on_most_length() = 0;
  /// The grammar is complete, and no token may follow, not even a stop token.
  virtual void on_grammar_end() { on_most_length(); }
  /// The logits that follow this many tokens are not finite.
  virtual void on_bad_logits(int64_t length) = 0;
  virtual void on_error(const std::exception_ptr& error) = 0;
};

/// For a sequence that is scored instead of continued.
struct Scoring {
  int64_t first = 0;  ///< The position from which outputs are wanted, and so no KV is reused.
  /// Records the ops that take the last layer's output. `rows` is [n, width], from `position` on.
  std::function<void(Commands&, const Tensor& rows, int64_t position)> record;
};

/// One completion, from its arrival to its end.
struct Sequence {
  enum class State : uint8_t { waiting, running, ended };

  Sequence(std::vector<Token> prompt, std::shared_ptr<const Settings> its_settings,
           std::shared_ptr<Listener> its_listener, int64_t index = 0)
      : tokens(std::move(prompt)),
        prompt_length(length()),
        settings(std::move(its_settings)),
        seed(settings->seed_of(index)),
        listener(std::move(its_listener)) {
    if (settings->grammar) guide.emplace(*settings, prompt_length);
  }

  int64_t length() const { return std::ssize(tokens); }
  /// The tokens that it may still sample, besides one that is in flight.
  int64_t room() const { return settings->most_length - length() - (awaits_token ? 1 : 0); }
  /// Whether its next step takes one token, and samples another.
  bool is_decoding() const { return scheduled >= length() - 1 && room() > 0; }

  std::vector<Token> tokens;  ///< The prompt, and the reply so far.
  int64_t prompt_length;
  std::shared_ptr<const Settings> settings;
  uint64_t seed;
  std::shared_ptr<Listener> listener;
  std::optional<Guide> guide;
  std::optional<Scoring> scoring;
  std::weak_ptr<Sequence> leader;  ///< Another completion of the prompt, which computes it first.
  std::optional<int64_t> cached_tokens;  ///< Of the prompt, when it was first admitted.

  // The scheduler's.
  State state = State::waiting;
  std::list<std::shared_ptr<Sequence>>::iterator place;  ///< In the list for its state.
  PageTable table;
  int64_t scheduled = 0;  ///< The tokens whose KV is computed, or will be by the steps in flight.
  int64_t computed = 0;
  int64_t stalled_at = 0;     ///< Its length when it last ran out of pages while it was alone.
  bool awaits_token = false;  ///< Whether a step in flight samples its next token.
  /// Whether some of its KV is not finite, so that no more of it may be shared. The cause can be a
  /// later token of a chunk, since attention multiplies masked values by zero.
  bool is_poisoned = false;

  // For speculation.
  std::vector<Token> drafts;  ///< For the next step to verify.
  float verified = 0;         ///< Recent draft tokens that were compared with the model's own.
  float accepted = 0;         ///< Those of them that were right.
  bool may_speculate = true;  ///< False once drafting has failed, or has led to NaN.
  std::any drafter_state;

  int32_t sample_row = 0;  ///< The executor's: where the token in flight lies on the device.
};

}  // namespace lanewise::engine
