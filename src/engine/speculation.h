#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "engine/scheduler.h"

namespace lanewise::engine {

struct Plan;

/// A source of draft tokens. It may guess anything: wrong drafts cost time, and change no reply.
class Drafter {
 public:
  struct Wish {
    Sequence* sequence;
    int64_t tokens;
  };

  virtual ~Drafter() = default;

  /// A quick forecast of whether it will have a draft, which may miss the token in flight.
  virtual bool has_prospects(Sequence& /*sequence*/) { return true; }
  /// Sets each sequence's `drafts`, to at most the tokens wished for.
  virtual void propose(std::span<const Wish> wishes) = 0;
};

std::unique_ptr<Drafter> make_ngram_drafter();
std::unique_ptr<Drafter> make_model_drafter(const Plan& plan);

/// Times, as shares of the time that a step takes to read the model's weights.
struct DraftCosts {
  double row = 0;    ///< Of one more row in a step.
  double round = 0;  ///< Of drafting one more token for all sequences.
};

/// Decides how many tokens to draft for each sequence. The i-th is accepted with a chance of a^i,
/// where a is the sequence's recent acceptance rate. It is drafted if that is more than the tokens
/// that plain decoding would make in the time that it costs.
class Speculation {
 public:
  /// With `fixed_drafts`, every sequence gets so many, whether or not they pay.
  Speculation(std::unique_ptr<Drafter> drafter, const DraftCosts& costs,
              std::optional<int64_t> fixed_drafts = {})
      : drafter_(std::move(drafter)), costs_(costs), fixed_drafts_(fixed_drafts) {}
  /// Null if the plan has no draft.
  static std::unique_ptr<Speculation> of(const Plan& plan);

  /// Call it once for each step. It lets old verdicts fade, so that drafting is tried again.
  bool may_pay(const Scheduler::Sequences& running);
  void propose(const Scheduler::Sequences& running);

 private:
  int64_t drafts_for(const Sequence& sequence, size_t batch) const;

  std::unique_ptr<Drafter> drafter_;
  DraftCosts costs_;
  std::optional<int64_t> fixed_drafts_;
};

}  // namespace lanewise::engine
