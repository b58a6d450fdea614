#include "autotune/timing.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include <lanewise/base/error.h>

#include "runtime/recording.h"

namespace lanewise::autotune {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// An idle GPU, or a sleeping core, takes about this long to reach its speed.
constexpr auto warm_up_time = 25ms;
/// The time to spend on each contender that may still win, within the bounds on rounds.
constexpr auto time_for_each = 30ms;
constexpr int fewest_rounds = 7;
constexpr int most_rounds = 101;
/// After this many rounds, a contender is dropped if even its best time is far from the leader's
/// median.
constexpr int rounds_before_dropping = 3;
constexpr double hopeless_ratio = 1.5;

/// Memory to zero before each launch, which is twice the largest L2 cache. A CPU would take longer
/// to clear its caches than to run most kernels, so it gets none, as does a GPU that is full.
Tensor eviction_buffer(const Device& device) {
  constexpr int64_t bytes = 256 << 20;
  if (!device.target().simt) return {};
  try {
    return Tensor::empty(device, u8, {std::min(bytes, device.memory_stats().total / 32)});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return {};
  }
}

double median_of(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void drop_hopeless(const std::vector<std::vector<double>>& times, std::vector<size_t>& running) {
  double best = median_of(times[running[0]]);
  for (const size_t each : running) best = std::min(best, median_of(times[each]));
  std::erase_if(running,
                [&](size_t each) { return std::ranges::min(times[each]) > hopeless_ratio * best; });
}

}  // namespace

double run_unprofiled(Commands& commands) {
  std::vector<runtime::Interval> intervals;
  commands.recording().intervals = &intervals;
  commands.submit().wait();
  return intervals.empty() ? 0 : intervals.back().seconds;
}

std::vector<double> time_in_turns(const Device& device, const Sandbox& sandbox, size_t count,
                                  const RecordLaunch& record) {
  const Tensor evictor = eviction_buffer(device);
  const auto time_once = [&](size_t contender) {
    Commands commands(device);
    sandbox.reset(commands);
    if (evictor.defined()) commands.zero(evictor);
    record(commands, contender);
    return commands.kernels().empty() ? 0 : run_unprofiled(commands);  // Its grid may be empty.
  };
  const auto warm_at = Clock::now() + warm_up_time;
  for (size_t turn = 0; Clock::now() < warm_at; ++turn) time_once(turn % count);

  std::vector<std::vector<double>> times(count);
  std::vector<size_t> running(count);
  std::iota(running.begin(), running.end(), 0);
  auto start = Clock::now();
  for (int round = 1; round <= most_rounds && running.size() > 1; ++round) {
    for (const size_t each : running) times[each].push_back(time_once(each));
    if (round == rounds_before_dropping) start = Clock::now();
    if (round >= rounds_before_dropping) drop_hopeless(times, running);
    if (round >= fewest_rounds && Clock::now() - start > time_for_each * running.size()) break;
  }
  std::vector<double> medians;
  for (const std::vector<double>& each : times) medians.push_back(median_of(each));
  return medians;
}

}  // namespace lanewise::autotune
