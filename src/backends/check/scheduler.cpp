// Groups run one after the other, and more start only when those that are running wait. That is the
// least that any device does, so a kernel that needs more fails here too. A cluster counts as
// one group.

#include "backends/check/scheduler.h"

#include <algorithm>
#include <utility>

#include "backends/check/cluster.h"
#include "backends/check/group.h"
#include "backends/check/stalls.h"
#include "base/arithmetic.h"

namespace lanewise::check {
namespace {

/// How many groups the processor holds at once, if registers do not limit them.
int64_t resident_groups(const Run& run, int shared_bytes) {
  constexpr int64_t max_per_processor = 16;
  const Target& target = run.target;
  const int64_t by_threads = target.max_resident_threads / round_up(run.threads, subgroup_size);
  const int64_t by_memory = target.max_shared_bytes / std::max(shared_bytes, 1);
  return target.processors *
         std::clamp<int64_t>(std::min(by_threads, by_memory), 1, max_per_processor);
}

class Scheduler {
 public:
  Scheduler(Run& run, int shared_bytes, uint64_t* launch_values)
      : run_(run),
        shared_bytes_(shared_bytes),
        launch_values_(launch_values),
        cluster_size_(run.program.function.signature.cluster_size),
        total_(int64_t{run.groups[0]} * run.groups[1] * run.groups[2] / cluster_size_),
        capacity_(resident_groups(run, shared_bytes) / cluster_size_) {}

  void run() {
    constexpr int64_t interleaved = 4;
    while (started_ < total_ || !running_.empty()) {
      start_up_to(run_.schedule.interleaves ? interleaved : 1);
      const size_t before = running_.size();
      const int64_t steps = run_.steps;
      const bool has_yielded = give_turns();
      if (running_.size() < before) continue;
      // A group that yields without having looped has only delayed a write.
      if (has_yielded && run_.steps == steps) continue;
      if (start_up_to(2 * std::ssize(running_)) || has_yielded) continue;
      // What one group did in this round may be what an earlier one waits for.
      bool has_woken = false;
      for (Cluster& cluster : running_) {
        for (Group& group : cluster) has_woken |= wake_on_any_change(run_, group);
      }
      if (!has_woken) report_standstill(run_, running_, (total_ - started_) * cluster_size_);
    }
  }

 private:
  /// Says whether any group started.
  bool start_up_to(int64_t count) {
    const int64_t before = started_;
    while (started_ < total_ && std::ssize(running_) < std::min(count, capacity_)) {
      if (idle_.empty()) idle_.push_back(make_cluster(run_, shared_bytes_, launch_values_));
      running_.push_back(std::move(idle_.back()));
      idle_.pop_back();
      const int64_t id = run_.schedule.is_reversed ? total_ - 1 - started_ : started_;
      start_cluster(run_, running_.back(), static_cast<uint32_t>(id * cluster_size_));
      ++started_;
    }
    return started_ > before;
  }

  /// Says whether any group has yielded.
  bool give_turns() {
    bool has_yielded = false;
    for (Cluster& cluster : running_) {
      const Turn turn = take_turn(run_, cluster);
      has_yielded |= turn == Turn::yielded;
      if (turn != Turn::finished) continue;
      idle_.push_back(std::exchange(cluster, {}));
      run_.steps = 0;
    }
    std::erase_if(running_, [](const Cluster& cluster) { return cluster.empty(); });
    return has_yielded;
  }

  Run& run_;
  int shared_bytes_;
  uint64_t* launch_values_;
  int cluster_size_;
  int64_t total_;
  int64_t capacity_;
  int64_t started_ = 0;
  std::vector<Cluster> running_;
  std::vector<Cluster> idle_;
};

}  // namespace

void run_grid(Run& run, int shared_bytes, uint64_t* launch_values) {
  Scheduler(run, shared_bytes, launch_values).run();
}

}  // namespace lanewise::check
