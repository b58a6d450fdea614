#include "engine/loop.h"

#include <algorithm>
#include <utility>

#include "engine/runner.h"

namespace lanewise::engine {

Loop::Loop(Scheduler scheduler, std::unique_ptr<Executor> executor, bool overlaps,
           std::unique_ptr<Speculation> speculation)
    : scheduler_(std::move(scheduler)),
      executor_(std::move(executor)),
      overlaps_(overlaps),
      speculation_(std::move(speculation)) {}

Loop::Loop(const Plan& plan)
    : Loop({plan.limits, plan.make_cache()}, std::make_unique<Runner>(plan),
           plan.tuned("engine.overlaps", plan.model.device().target().simt) != 0,
           Speculation::of(plan)) {}

void Loop::step() {
  // Drafts continue the latest token, so a step that verifies them cannot be prepared ahead.
  if (speculation_ && speculation_->may_pay(scheduler_.running())) {
    drain();
    speculation_->propose(scheduler_.running());
  }
  Step step = scheduler_.schedule();
  if (step.rows.empty()) return drain();
  try {
    executor_->launch(step);
  } catch (const PoolExhausted& exhausted) {
    drain();
    return scheduler_.start_over(exhausted.pages, std::current_exception());
  } catch (...) {
    drain();
    return scheduler_.abort(step, std::current_exception());
  }
  const bool has_drafts =
      std::ranges::any_of(step.rows, [](const StepRow& row) { return !row.drafts.empty(); });
  in_flight_.push_back(std::move(step));
  while (in_flight_.size() > 1) complete_oldest();
  executor_->resume(in_flight_.back());
  if (!overlaps_ || has_drafts) complete_oldest();
}

void Loop::drain() {
  while (!in_flight_.empty()) complete_oldest();
}

void Loop::complete_oldest() {
  const Step step = std::move(in_flight_.front());
  in_flight_.pop_front();
  std::vector<RowResult> results;
  try {
    results = executor_->finish(step);
  } catch (...) {
    return scheduler_.abort(step, std::current_exception());
  }
  scheduler_.complete(step, results);
}

}  // namespace lanewise::engine
