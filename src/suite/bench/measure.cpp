#include "suite/bench/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include <lanewise/runtime/graph.h>

#include "suite/harness/runner.h"

namespace lanewise::suite {
namespace {

// The peers in bench/ use the same figures.

/// A graph runs for about this long, so that starting it costs next to nothing.
constexpr double batch_seconds = 5e-3;
constexpr int most_calls = 256;
constexpr int fewest_batches = 5;

struct Window {
  double warm_up_seconds;  ///< A GPU lowers its clocks while the host checks a result.
  double timed_seconds;
  int most_batches;
};
constexpr Window brief{0.02, 0.05, 31};
constexpr Window sustained{sustained_warm_up_seconds, sustained_seconds, 1000};

/// Together, the sets are several times the size of the last-level cache.
int sets_for(const Case& measured, const Device& device) {
  if (measured.timing == Timing::latency || measured.timing == Timing::host) return 1;
  const int64_t footprint = device.target().simt ? 512 << 20 : 256 << 20;
  return std::clamp<int64_t>(std::llround(static_cast<double>(footprint) / measured.bytes), 1, 16);
}

/// How many times something that takes `each` fits into `total`, within bounds.
int times_in(double total, double each, int fewest, int most) {
  return static_cast<int>(std::clamp<double>(std::ceil(total / each), fewest, most));
}

}  // namespace

Measurement summarize(std::vector<double> seconds, int calls, Timing timing) {
  std::ranges::sort(seconds);
  const auto quartile = [&](size_t which) { return seconds.at(seconds.size() * which / 4); };
  const double mean = std::reduce(seconds.begin(), seconds.end()) / seconds.size();
  return {.seconds = (timing == Timing::sustained ? mean : quartile(2)) / calls,
          .spread = (quartile(3) - quartile(1)) / quartile(2),
          .calls = calls};
}

Benchmark::Benchmark(Case measured, Device device)
    : case_(std::move(measured)), device_(std::move(device)), checked_(device_) {
  if (case_.prepare_timer) {
    own_timer_ = case_.prepare_timer(device_);
    return;
  }
  require_memory(case_, device_);
  jobs_.push_back(case_.prepare(checked_));
  for (int set = 1; set < sets_for(case_, device_); ++set) {
    Fixture fixture = Fixture::like(checked_);
    jobs_.push_back(case_.prepare(fixture));
  }
}

Measurement Benchmark::measure(const Tuning& tuning) {
  const Tuning forced = tuning_for(case_, tuning);
  if (own_timer_) {
    const OwnTiming timing = own_timer_(forced);
    Measurement result = summarize(timing.seconds, 1, case_.timing);
    result.scratch_bytes = timing.scratch_bytes;
    result.figures = timing.figures;
    return result;
  }
  const int64_t scratch_bytes = run_and_check(forced);
  Measurement result = case_.timing == Timing::host ? time_on_host(forced) : time_on_device(forced);
  result.scratch_bytes = scratch_bytes;
  result.sets = static_cast<int>(jobs_.size());
  return result;
}

int64_t Benchmark::run_and_check(const Tuning& tuning) {
  checked_.arm();
  device_.synchronize();
  device_.reset_peak_memory();
  const int64_t before = device_.memory_stats().in_use;
  Commands commands = tuned_commands(device_, tuning);
  jobs_[0].record(commands);
  commands.submit().wait();
  const int64_t scratch_bytes = device_.memory_stats().peak - before;
  jobs_[0].check(checked_.observe());
  return scratch_bytes;
}

Measurement Benchmark::time_on_device(const Tuning& tuning) const {
  const int sets = static_cast<int>(jobs_.size());
  const auto graph_of = [&](int calls) {
    Commands commands = tuned_commands(device_, tuning);
    for (int call = 0; call < calls; ++call) jobs_[call % sets].record(commands);
    Graph graph(commands);
    graph.replay();
    return graph;
  };
  const auto seconds_of = [](const Graph& graph) {
    return graph.replay({.timed = true}).seconds();
  };

  Graph graph = graph_of(sets);
  const int calls = sets * times_in(batch_seconds, seconds_of(graph), 1, most_calls / sets);
  if (calls != sets) graph = graph_of(calls);
  const double estimate = seconds_of(graph);
  const Window window = case_.timing == Timing::sustained ? sustained : brief;
  for (int i = 1; i < times_in(window.warm_up_seconds, estimate, 1, 1000); ++i) graph.replay();

  // All replays are queued before the first is waited for, so the device never idles.
  const int batches = times_in(window.timed_seconds, estimate, fewest_batches, window.most_batches);
  std::vector<Submission> replays;
  for (int i = 0; i < batches; ++i) replays.push_back(graph.replay({.timed = true}));
  std::vector<double> seconds;
  for (const Submission& replay : replays) seconds.push_back(replay.seconds());
  return summarize(seconds, calls, case_.timing);
}

Measurement Benchmark::time_on_host(const Tuning& tuning) const {
  // A batch is short enough for the driver's queue, so the host never waits for the device.
  std::vector<double> seconds;
  for (int batch = 0; batch < 4 * brief.most_batches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < most_calls; ++call) {
      Commands commands = tuned_commands(device_, tuning);
      jobs_[0].record(commands);
      commands.submit();
    }
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    device_.synchronize();
  }
  return summarize(seconds, most_calls, case_.timing);
}

}  // namespace lanewise::suite
