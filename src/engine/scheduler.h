#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include <lanewise/engine/engine.h>

#include "engine/step.h"

namespace lanewise::engine {

struct StepLimits {
  int64_t sequences = 1;
  int64_t tokens = 1;          ///< In a step with decoding sequences. It is at least `sequences`.
  int64_t prefill_tokens = 1;  ///< In a step without, which delays no running reply.
};

/// Decides what each step computes. It is host code alone, and a step costs it time in proportion
/// to the batch, however long the queue is.
///
/// Decoding sequences go first, and chunks of prompts fill the rest of the token budget. Sequences
/// are admitted in order of arrival, once there are pages for the whole prompt, except that short
/// prompts may pass while long ones are being computed. When a reply needs a page and there is
/// none, the newest sequence is preempted: it returns to the head of the queue, and later
/// recomputes what has been evicted meanwhile. The oldest one thus always goes on.
///
/// `schedule` may run one step ahead of `complete`.
class Scheduler {
 public:
  using Sequences = std::list<std::shared_ptr<Sequence>>;

  Scheduler(const StepLimits& limits, PageCache cache)
      : limits_(limits), cache_(std::move(cache)) {}

  const PageCache& cache() const { return cache_; }
  const Sequences& running() const { return running_; }
  bool is_empty() const { return running_.empty() && waiting_.empty(); }
  /// All but `cache_tokens`, `requests` and `generated_tokens`.
  EngineStatistics statistics() const;

  /// The pool must have room for the sequence's most length.
  void add(const std::shared_ptr<Sequence>& sequence);
  /// Ends a sequence, unless it has ended. What it has computed stays cached.
  void end(Sequence& sequence);

  /// Empties the prefix cache. No sequence may be running.
  void forget_cached() { cache_ = cache_.emptied(); }

  /// It has no rows if every sequence is waiting for the step in flight.
  Step schedule();
  /// Passes the oldest step's tokens to the listeners, and publishes its KV.
  void complete(const Step& step, std::span<const RowResult> results);
  /// Fails the sequences of the oldest or the newest step, which will have no results.
  void abort(const Step& step, const std::exception_ptr& error);
  /// Takes back the only step in flight, for which the pool's memory could not grow past `pages`.
  /// It preempts every sequence, and makes do with those pages until it has next been empty. A
  /// sequence that does not fit them even alone fails with `error`.
  void start_over(std::span<const int64_t> pages, const std::exception_ptr& error);

 private:
  enum class Admission : uint8_t { in_order, short_prompts_only };

  /// Gives whether it had to preempt.
  bool add_decoding_rows(Step& step);
  void add_drafts(Step& step, int64_t& budget);
  void add_prompt_rows(Step& step, int64_t budget, bool may_admit);
  /// Gives the sequences that it admits, whose first chunks take up to `budget` tokens.
  std::vector<StepRow> admit(int64_t budget, Admission which);
  /// It fails unless `spare_pages` would be left for the running replies.
  bool try_to_open(Sequence& sequence, const PageCache::Match& match, int64_t budget,
                   int64_t spare_pages);
  /// Extends a row by up to `budget` tokens of its prompt, and takes them from that.
  void extend(StepRow& row, int64_t& budget);
  void preempt(Sequence& sequence);
  void preempt_newest();
  void fail_with(Sequence& sequence, const std::exception_ptr& error);
  /// For when no sequence can go on, and no step is in flight.
  void break_deadlock();
  void release_pages(Sequence& sequence);
  /// Gives whether the sequence goes on.
  bool take_tokens(const StepRow& row, const RowResult& result);

  StepLimits limits_;
  PageCache cache_;
  Sequences waiting_;
  Sequences running_;  // In order of admission.
  int steps_in_flight_ = 0;
  std::exception_ptr shortage_;  // Why the pool is limited, if it is.
  EngineStatistics totals_;
};

}  // namespace lanewise::engine
