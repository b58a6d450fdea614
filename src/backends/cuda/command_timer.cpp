#include "backends/cuda/command_timer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include "backends/cuda/stream_writer.h"

namespace lanewise::cuda {
namespace {

constexpr const char* timing = "timing work";

/// Far fewer than fill the driver's queue, which would block the host while the gate is shut.
constexpr size_t commands_per_batch = 64;

/// The gate gives up after 2^24 cycles, or about 10 ms. A launch may wait for the stream, as each
/// does under CUDA_LAUNCH_BLOCKING, and would otherwise deadlock.
constexpr const char* gate_source = R"(
extern "C" __global__ void lanewise_gate(const volatile unsigned* is_open) {
  if (is_open == nullptr) return;
  const long long start = clock64();
  while (*is_open == 0 && clock64() - start < (1 << 24)) {}
}
)";

double median_seconds(std::vector<runtime::Interval> intervals) {
  std::ranges::sort(intervals, {}, &runtime::Interval::seconds);
  return intervals[intervals.size() / 2].seconds;
}

}  // namespace

CommandTimer::CommandTimer(const Context& context, const Nvrtc& nvrtc, const std::string& target,
                           std::shared_ptr<void> mailbox)
    : context_(context), flag_(std::move(mailbox)) {
  const Driver& driver = context.driver;
  const std::string cubin = nvrtc.compile(gate_source, "gate", target);
  Handle module = nullptr;
  driver.check(driver.load_module(&module, cubin.data()), timing);
  module_ = context.own(module, driver.unload_module);
  driver.check(driver.get_function(&gate_, module, "lanewise_gate"), timing);
  for (size_t i = 0; i <= commands_per_batch; ++i) events_.push_back(context.create_event(true));
}

void CommandTimer::launch_gate(Handle stream, void* flag) const {
  const LaunchConfig config{{1, 1, 1}, {1, 1, 1}, 0, stream, nullptr, 0};
  std::array<void*, 1> arguments{static_cast<void*>(&flag)};
  context_.driver.check(context_.driver.launch(&config, gate_, arguments.data(), nullptr), timing);
}

std::vector<runtime::Interval> CommandTimer::run_batch(Handle stream, size_t count,
                                                       const std::function<void(size_t)>& write) {
  const Driver& driver = context_.driver;
  auto& is_open = *static_cast<std::atomic<uint32_t>*>(flag_.get());
  is_open = 0;
  launch_gate(stream, flag_.get());
  driver.check(driver.record_event(events_[0].get(), stream), timing);
  for (size_t i = 0; i < count; ++i) {
    write(i);
    driver.check(driver.record_event(events_[i + 1].get(), stream), timing);
  }
  is_open = 1;
  driver.check(driver.synchronize_event(events_[count].get()), "running submitted work");
  // Earlier work may still hold the stream, so only the batch's end has a known time on the host.
  auto end = std::chrono::steady_clock::now();

  std::vector<runtime::Interval> intervals(count);
  for (size_t i = count; i-- > 0;) {
    float milliseconds = 0;
    driver.check(driver.elapsed_milliseconds(&milliseconds, events_[i].get(), events_[i + 1].get()),
                 timing);
    end -= std::chrono::nanoseconds(static_cast<int64_t>(milliseconds * 1e6));
    intervals[i] = {end, milliseconds * 1e-3};
  }
  return intervals;
}

/// With e for an event's time and k for an empty kernel's, one kernel measures e + k, and two
/// measure e + 2k.
void CommandTimer::calibrate(Handle stream) {
  const auto seconds_of = [&](int kernels) {
    return median_seconds(run_batch(stream, commands_per_batch, [&](size_t) {
      for (int i = 0; i < kernels; ++i) launch_gate(stream, nullptr);
    }));
  };
  seconds_of(1);  // The first launches are slow.
  const double one = seconds_of(1);
  empty_kernel_seconds_ = std::clamp(seconds_of(2) - one, 0.0, one);
  event_seconds_ = one - empty_kernel_seconds_;
  is_calibrated_ = true;
}

std::vector<runtime::Interval> CommandTimer::run(Handle stream, const runtime::Work& work) {
  if (!is_calibrated_) calibrate(stream);
  std::vector<runtime::Interval> intervals;
  for (size_t first = 0; first < work.commands.size(); first += commands_per_batch) {
    const size_t count = std::min(commands_per_batch, work.commands.size() - first);
    const auto write = [&](size_t i) { write_one(context_.driver, stream, work, first + i); };
    for (auto [start, seconds] : run_batch(stream, count, write)) {
      // Noise must not make a command seem faster than an empty kernel.
      const double least = std::min(seconds, empty_kernel_seconds_);
      intervals.push_back({start, std::max(seconds - event_seconds_, least)});
    }
  }
  return intervals;
}

}  // namespace lanewise::cuda
