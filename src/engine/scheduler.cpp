#include "engine/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"

namespace lanewise::engine {
namespace {

using State = Sequence::State;

StepRow empty_row(const std::shared_ptr<Sequence>& sequence) {
  return {.sequence = sequence, .start = sequence->scheduled, .end = sequence->scheduled};
}

/// The tokens whose KV may come from the cache. The last one is always computed, for its logits.
std::span<const Token> reusable_tokens(const Sequence& sequence) {
  return std::span(sequence.tokens)
      .first(sequence.scoring ? sequence.scoring->first : sequence.length() - 1);
}

/// Whether a running sequence is about to cache much more of this one's prompt than `cached`
/// tokens. `prefilling` are those with a page or more to go.
bool is_worth_waiting(const Sequence& sequence, int64_t cached,
                      std::span<const Sequence* const> prefilling, int64_t page_size) {
  const std::span tokens = reusable_tokens(sequence);
  const std::shared_ptr<Sequence> leader = sequence.leader.lock();
  if (leader && leader->state == State::running && leader->computed < leader->prompt_length)
    return cached < std::ssize(tokens);
  return std::ranges::any_of(prefilling, [&](const Sequence* other) {
    return common_prefix(tokens, other->tokens) >= std::max(cached, other->computed) + page_size;
  });
}

/// Whether its reply may outgrow the pages of its present tokens. The last token needs no KV.
bool may_need_another_page(const Sequence& sequence, int64_t page_size) {
  return sequence.settings->most_length - 1 > round_up(sequence.length(), page_size);
}

}  // namespace

EngineStatistics Scheduler::statistics() const {
  EngineStatistics now = totals_;
  now.running = std::ssize(running_);
  now.waiting = std::ssize(waiting_);
  now.used_tokens = cache_.pools()[0].held() * cache_.page_size();
  return now;
}

void Scheduler::add(const std::shared_ptr<Sequence>& sequence) {
  if (is_empty() && std::exchange(shortage_, nullptr)) cache_.limit({});
  sequence->place = waiting_.insert(waiting_.end(), sequence);
}

void Scheduler::end(Sequence& sequence) {
  if (sequence.state == State::running) release_pages(sequence);
  const State before = std::exchange(sequence.state, State::ended);
  if (before != State::ended)
    (before == State::running ? running_ : waiting_).erase(sequence.place);
}

void Scheduler::release_pages(Sequence& sequence) {
  if (!sequence.is_poisoned)
    cache_.publish(sequence.table, std::span(sequence.tokens).first(sequence.computed));
  cache_.close(sequence.table);
  sequence.scheduled = sequence.computed = 0;
  sequence.drafts.clear();
}

void Scheduler::preempt(Sequence& sequence) {
  release_pages(sequence);
  sequence.state = State::waiting;
  waiting_.splice(waiting_.begin(), running_, sequence.place);
  ++totals_.preemptions;
}

void Scheduler::start_over(std::span<const int64_t> pages, const std::exception_ptr& error) {
  --steps_in_flight_;
  while (!running_.empty()) {
    running_.back()->awaits_token = false;
    preempt(*running_.back());
  }
  forget_cached();
  cache_.limit(pages);
  shortage_ = error;
}

void Scheduler::preempt_newest() {
  Sequence& newest = *running_.back();
  // Only a limited pool can be too small for one sequence, which then stalls again and again.
  const bool is_stuck = shortage_ && running_.size() == 1 &&
                        std::exchange(newest.stalled_at, newest.length()) == newest.length();
  if (is_stuck) return fail_with(newest, shortage_);
  preempt(newest);
}

void Scheduler::fail_with(Sequence& sequence, const std::exception_ptr& error) {
  if (sequence.state == State::ended) return;
  sequence.listener->on_error(error);
  end(sequence);
}

void Scheduler::break_deadlock() {
  if (!running_.empty()) {
    preempt_newest();  // Each prompt is short of window pages that the others hold.
  } else if (shortage_ && !waiting_.empty()) {
    fail_with(*waiting_.front(), shortage_);
  }
}

Step Scheduler::schedule() {
  Step step;
  const bool has_preempted = add_decoding_rows(step);
  int64_t budget =
      step.rows.empty() ? limits_.prefill_tokens : limits_.tokens - std::ssize(step.rows);
  add_drafts(step, budget);
  add_prompt_rows(step, budget, !has_preempted);
  step.copies = cache_.take_copies();
  for (const PagePool& pool : cache_.pools()) step.pool_sizes.push_back(pool.size());
  for (const StepRow& row : step.rows) {
    row.sequence->scheduled = row.end;
    row.sequence->awaits_token = row.samples;
  }
  if (!step.rows.empty()) {
    ++steps_in_flight_;
  } else if (steps_in_flight_ == 0) {
    break_deadlock();
  }
  return step;
}

bool Scheduler::add_decoding_rows(Step& step) {
  const int64_t preemptions = totals_.preemptions;
  // Preemption unlinks only later sequences, or else this one, which ends the loop.
  for (const std::shared_ptr<Sequence>& each : running_) {
    Sequence& sequence = *each;
    if (!sequence.is_decoding()) continue;
    while (!cache_.reserve(sequence.table, sequence.scheduled + 1)) {
      const bool is_newest = each == running_.back();
      preempt_newest();
      if (is_newest) return true;
    }
    StepRow& row = step.rows.emplace_back(empty_row(each));
    ++row.end;
    row.samples = true;
    if (row.start < sequence.prompt_length) ++totals_.prompt_tokens;
  }
  return totals_.preemptions > preemptions;
}

void Scheduler::add_drafts(Step& step, int64_t& budget) {
  // Drafts are a gamble, so they leave half of the budget to prompts, and preempt nobody.
  const int64_t reserved = waiting_.empty() && step.rows.size() == running_.size() ? 0 : budget / 2;
  for (StepRow& row : step.rows) {
    Sequence& sequence = *row.sequence;
    std::vector<Token> drafts = std::exchange(sequence.drafts, {});
    const int64_t count =
        std::min<int64_t>({std::ssize(drafts), sequence.room() - 1, budget - reserved});
    if (count <= 0 || !cache_.reserve(sequence.table, row.end + count)) continue;
    drafts.resize(count);
    row.drafts = std::move(drafts);
    row.end += count;
    budget -= count;
    totals_.draft_tokens += count;
  }
}

void Scheduler::extend(StepRow& row, int64_t& budget) {
  Sequence& sequence = *row.sequence;
  const int64_t count = std::min(sequence.length() - row.end, budget);
  if (!cache_.reserve(sequence.table, row.end + count)) return;
  row.end += count;
  row.samples = row.end == sequence.length() && sequence.room() > 0;
  budget -= count;
  totals_.prompt_tokens += count;
}

void Scheduler::add_prompt_rows(Step& step, int64_t budget, bool may_admit) {
  std::vector<StepRow> rows;
  for (const std::shared_ptr<Sequence>& sequence : running_) {
    if (!sequence->is_decoding() && sequence->scheduled < sequence->length())
      rows.push_back(empty_row(sequence));
  }
  const auto add_admitted = [&](Admission which) {
    for (StepRow& row : may_admit ? admit(budget, which) : std::vector<StepRow>())
      extend(rows.emplace_back(std::move(row)), budget);
  };
  // Long prompts must not keep short ones waiting. So the oldest starts with half of the budget,
  // and the short ones come before the other long ones. The oldest then takes what is left.
  const size_t begun = rows.size();
  int64_t oldest_share = rows.empty() ? 0 : budget - budget / 2;
  budget -= oldest_share;
  if (!rows.empty()) extend(rows[0], oldest_share);
  budget += oldest_share;
  if (begun > 0) add_admitted(Admission::short_prompts_only);
  for (size_t i = 1; i < begun; ++i) extend(rows[i], budget);
  add_admitted(Admission::in_order);
  if (!rows.empty()) extend(rows[0], budget);
  for (StepRow& row : rows) {
    if (row.tokens() > 0) step.rows.push_back(std::move(row));
  }
}

std::vector<StepRow> Scheduler::admit(int64_t budget, Admission which) {
  std::vector<const Sequence*> prefilling;
  int64_t spare_pages = 0;  // Without them, the running replies would soon preempt a newcomer.
  const auto note = [&](const Sequence& sequence) {
    if (may_need_another_page(sequence, cache_.page_size())) ++spare_pages;
    if (sequence.length() - sequence.computed >= cache_.page_size() && !sequence.is_poisoned)
      prefilling.push_back(&sequence);
  };
  for (const std::shared_ptr<Sequence>& sequence : running_) note(*sequence);

  std::vector<StepRow> rows;
  // A sequence that waits for another's prefix is passed over, but keeps a place in the batch.
  int64_t places = limits_.sequences - std::ssize(running_);
  constexpr int64_t most_passed = 16;
  if (which == Admission::short_prompts_only) places = std::min(places, most_passed);
  for (auto next = waiting_.begin(); next != waiting_.end() && budget > 0 && places > 0; --places) {
    const std::shared_ptr<Sequence> sequence = *next++;
    const PageCache::Match match = cache_.match(reusable_tokens(*sequence));
    const bool is_long = sequence->length() - match.length > budget;
    if (is_long && which == Admission::short_prompts_only) continue;
    if (is_worth_waiting(*sequence, match.length, prefilling, cache_.page_size())) continue;
    if (!try_to_open(*sequence, match, budget, spare_pages)) break;
    running_.splice(running_.end(), waiting_, sequence->place);
    note(*sequence);
    rows.push_back(empty_row(sequence));
    budget -= sequence->length() - sequence->scheduled;
  }
  return rows;
}

bool Scheduler::try_to_open(Sequence& sequence, const PageCache::Match& match, int64_t budget,
                            int64_t spare_pages) {
  const auto open = [&](const PageCache::Match& with) {
    return cache_.open(with, sequence.length(), std::min(budget, sequence.length() - with.length),
                       spare_pages);
  };
  std::optional<PageTable> table = open(match);
  // The source of a copy takes a page too, for which a prompt that fills the pool has no room.
  if (!table && running_.empty()) {
    const int64_t in_full_pages = match.length / cache_.page_size() * cache_.page_size();
    table = open(cache_.match(reusable_tokens(sequence).first(in_full_pages)));
  }
  if (!table) return false;
  sequence.table = *std::move(table);
  sequence.scheduled = sequence.computed = sequence.table.published;
  sequence.state = State::running;
  sequence.is_poisoned = false;
  if (!sequence.cached_tokens) {
    sequence.cached_tokens = sequence.computed;
    totals_.cached_tokens += sequence.computed;
  }
  return true;
}

bool Scheduler::take_tokens(const StepRow& row, const RowResult& result) {
  Sequence& sequence = *row.sequence;
  for (size_t i = 0; i < result.sampled.size(); ++i) {
    const Token token = result.sampled[i].token;
    if (token == no_token && sequence.guide && sequence.guide->is_stuck(sequence.tokens)) {
      const std::exception_ptr error = sequence.guide->error();
      error ? sequence.listener->on_error(error) : sequence.listener->on_grammar_end();
      return false;
    }
    if (token == no_token) {
      sequence.is_poisoned = true;
      sequence.listener->on_bad_logits(sequence.length());
      return false;
    }
    sequence.tokens.push_back(token);
    if (!sequence.listener->on_token(result.sampled[i])) return false;
    if (i == row.drafts.size()) break;
    ++sequence.verified;
    if (token != row.drafts[i]) break;
    ++sequence.accepted;
    ++totals_.accepted_tokens;
  }
  const bool is_amid_prompt = !row.samples && row.end < sequence.length();
  if (is_amid_prompt || sequence.length() < sequence.settings->most_length) return true;
  sequence.listener->on_most_length();
  return false;
}

void Scheduler::complete(const Step& step, std::span<const RowResult> results) {
  --steps_in_flight_;
  ++totals_.steps;
  for (size_t i = 0; i < step.rows.size(); ++i) {
    const StepRow& row = step.rows[i];
    Sequence& sequence = *row.sequence;
    if (sequence.state == State::ended) continue;
    // If it was preempted since, it is still waiting: a step that preempts admits nobody.
    const bool has_pages = sequence.state == State::running;
    if (row.samples) sequence.awaits_token = has_pages && sequence.scheduled > row.end;
    if (!has_pages && !row.samples) continue;
    if (has_pages && !row.drafts.empty() && !results[i].is_finite) {
      // A draft that would be rejected may be the cause, so try again on clean pages without any.
      sequence.is_poisoned = true;
      sequence.may_speculate = false;
      preempt(sequence);
      continue;
    }
    const bool goes_on = take_tokens(row, results[i]);
    if (has_pages) {
      // The KV of rejected drafts is simply overwritten.
      sequence.computed = row.samples ? std::min(row.end, sequence.length() - 1) : row.end;
      if (!row.drafts.empty()) sequence.scheduled = sequence.computed;
      sequence.is_poisoned |= !results[i].is_finite;
      // A partial page is published with the prompt, whose other completions may be waiting for it.
      const bool ends_prompt =
          row.start < sequence.prompt_length && row.end >= sequence.prompt_length;
      const int64_t partial = ends_prompt ? 0 : sequence.computed % cache_.page_size();
      if (!sequence.is_poisoned)
        cache_.publish(sequence.table,
                       std::span(sequence.tokens).first(sequence.computed - partial));
      cache_.slide(sequence.table, sequence.computed);
    }
    if (!goes_on) end(sequence);
  }
}

void Scheduler::abort(const Step& step, const std::exception_ptr& error) {
  --steps_in_flight_;
  for (const StepRow& row : step.rows) fail_with(*row.sequence, error);
}

}  // namespace lanewise::engine
