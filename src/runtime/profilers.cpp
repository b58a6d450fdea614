#include "runtime/profilers.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

#include <lanewise/runtime/profiler.h>

#include "base/lasting.h"
#include "runtime/recording.h"

namespace lanewise {

struct Profiler::State {
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  Profile profile;
};

namespace {

struct RunningProfilers {
  std::mutex mutex;  // It guards their states too.
  std::vector<Profiler::State*> states;
};

RunningProfilers& running_profilers() {
  static auto& running = lasting<RunningProfilers>();
  return running;
}

std::atomic<bool>& has_running_profilers() {
  static constinit std::atomic<bool> has_any = false;
  return has_any;
}

ProfiledLaunch describe_launch(const runtime::Launch& launch,
                               const runtime::Recording::Launched& launched) {
  ProfiledLaunch described{{.name = std::string(launched.kernel.name()),
                            .bytes = launched.cost.bytes,
                            .flops = launched.cost.flops}};
  described.groups = {launch.groups[0], launch.groups[1], launch.groups[2]};
  described.threads = launch.threads;
  described.shared_bytes = launch.shared_bytes;
  if (const std::optional<runtime::ThreadResources> used = launch.kernel->resources()) {
    described.registers = used->registers;
    described.spilled_bytes = used->spilled_bytes;
  }
  return described;
}

}  // namespace

bool runtime::is_profiling() { return has_running_profilers().load(std::memory_order_relaxed); }

void runtime::report_to_profilers(const std::string& device, const Recording& list,
                                  std::span<const Interval> intervals) {
  RunningProfilers& running = running_profilers();
  const std::lock_guard lock(running.mutex);
  const Recording::Launched* launched = list.kernels.data();
  for (size_t i = 0; i < intervals.size(); ++i) {
    const auto& command = list.work.commands[i];
    ProfiledLaunch entry;
    if (const auto* launch = std::get_if<Launch>(&command)) {
      entry = describe_launch(*launch, *launched++);
    } else if (const auto* copy = std::get_if<Copy>(&command)) {
      entry = {{.name = "(copy)", .bytes = 2 * copy->bytes}};
    } else if (const auto* zero = std::get_if<Zero>(&command)) {
      entry = {{.name = "(zero)", .bytes = zero->bytes}};
    } else {
      continue;
    }
    entry.device = device;
    entry.seconds = intervals[i].seconds;
    for (Profiler::State* state : running.states) {
      entry.start = std::chrono::duration<double>(intervals[i].start - state->start).count();
      if (entry.start >= 0) state->profile.launches.push_back(entry);
    }
  }
}

Profiler::Profiler() : state_(std::make_unique<State>()) {
  RunningProfilers& running = running_profilers();
  const std::lock_guard lock(running.mutex);
  running.states.push_back(state_.get());
  has_running_profilers() = true;
}

Profiler::~Profiler() { stop(); }

Profile Profiler::profile() const {
  const std::lock_guard lock(running_profilers().mutex);
  return state_->profile;
}

Profile Profiler::stop() {
  RunningProfilers& running = running_profilers();
  const std::lock_guard lock(running.mutex);
  std::erase(running.states, state_.get());
  has_running_profilers() = !running.states.empty();
  return std::exchange(state_->profile, {});
}

}  // namespace lanewise
