#pragma once

#include <deque>
#include <memory>

#include "engine/scheduler.h"
#include "engine/speculation.h"

namespace lanewise::engine {

struct Plan;

/// The engine without its thread. One thread at a time may use it.
class Loop {
 public:
  /// If it `overlaps`, the host prepares step n + 1 while the device runs step n. A sequence that
  /// stops at step n then has one token computed in vain.
  Loop(Scheduler scheduler, std::unique_ptr<Executor> executor, bool overlaps,
       std::unique_ptr<Speculation> speculation = nullptr);
  explicit Loop(const Plan& plan);

  Scheduler& scheduler() { return scheduler_; }
  bool is_idle() const { return scheduler_.is_empty() && in_flight_.empty(); }
  bool overlaps() const { return overlaps_; }

  /// Launches a step, and completes the one before. An error fails the sequences of its step, and
  /// is not thrown.
  void step();
  /// Completes the step in flight, if there is one.
  void drain();

 private:
  void complete_oldest();

  Scheduler scheduler_;
  std::unique_ptr<Executor> executor_;
  bool overlaps_;
  std::unique_ptr<Speculation> speculation_;
  std::deque<Step> in_flight_;
};

}  // namespace lanewise::engine
