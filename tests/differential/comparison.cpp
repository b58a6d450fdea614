#include "differential/comparison.h"

#include <atomic>
#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "backends/check/check_backend.h"
#include "base/environment.h"
#include "differential/pipelines.h"
#include "ir/print.h"
#include "runtime/device_state.h"
#include "suite/harness/parallel.h"
#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise::differential {
namespace {

Device open(const Configuration& configuration) {
  return Device(std::make_shared<runtime::DeviceState>(
      configuration.name, configuration.open_backend(), configuration.pipeline));
}

std::string first_difference(const std::vector<Output>& expected,
                             const std::vector<Output>& actual) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto& [name, dtype, elements] = expected[i];
    for (size_t at = 0; at < elements.size(); ++at) {
      const Bits found = actual[i].elements[at];
      if (is_same_number(dtype, found, elements[at])) continue;
      return fmt::format("element {} of the buffer of {} is {} {:#x}, and should be {:#x}", at,
                         name, name_of(dtype), found, elements[at]);
    }
  }
  return "";
}

std::string fault_of(const RandomKernel& kernel, const Device& device,
                     const std::vector<Output>& expected) {
  try {
    return first_difference(expected, kernel.run(device));
  } catch (const Error& error) {
    return error.what();
  }
}

/// The IR of the shortest beginning of the kernel that goes wrong too.
std::string shortest_failure(int64_t seed, KernelOptions options, const Device& device) {
  for (options.max_statements = 0;; ++options.max_statements) {
    const RandomKernel kernel(seed, options);
    const Plan& plan = kernel.plan();
    if (options.max_statements > plan.statements) return "It did not go wrong a second time.";
    const std::string fault = fault_of(kernel, device, reference_outputs(kernel));
    if (fault.empty()) continue;
    return fmt::format("With only {} statements, in {} groups of {} threads, {}:\n{}",
                       options.max_statements, Dims(plan.shape.groups.groups).to_string(),
                       plan.shape.threads, fault,
                       ir::to_string(kernel.definition().body()->trace(device.target())));
  }
}

std::string how_to_repeat(int64_t seed) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return fmt::format(
      "To repeat: LANEWISE_TEST_SEED={} LANEWISE_TEST_SEEDS=1 {}/differential_test "
      "--gtest_filter={}.{}\n",
      seed, LANEWISE_BIN_DIR, test.test_suite_name(), test.name());
}

/// A wrong kernel can crash the process, which should still name the seed.
thread_local std::string last_words;

void say_last_words(int signal) {
  if (write(STDERR_FILENO, last_words.data(), last_words.size()) < 0) _exit(1);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Seeds Seeds::chosen(int64_t first, int64_t count) {
  return {environment_number("LANEWISE_TEST_SEED", 0, INT64_MAX / 2).value_or(first),
          environment_number("LANEWISE_TEST_SEEDS", 1, INT32_MAX)
              .value_or(is_full_run() ? 8 * count : count)};
}

std::vector<Output> reference_outputs(const RandomKernel& kernel) {
  const auto open_backend = [] { return check::open_backend(Target::named("sm_90a")); };
  return kernel.run(open({"reference", open_backend, no_passes()}));
}

void expect_no_faults(const Seeds& seeds, const std::function<FaultFinder()>& make_finder) {
  constexpr int max_faults = 5;
  constexpr int seeds_for_each_finder = 100;  // A device never unloads a kernel.
  constexpr int seeds_worth_a_thread = 16;
  // These kernels would only crowd the disk cache, and a kernel must crash in its own thread.
  ScopedEnvironment environment;
  environment.set({{"LANEWISE_CACHE_MB", "0"}, {"LANEWISE_THREADS", "1"}});
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    std::signal(signal, say_last_words);
  }

  std::atomic<int64_t> next = 0;
  std::atomic<int> faults = 0;
  const auto work = [&](int /*worker*/) {
    FaultFinder find_fault;
    for (int64_t done = 0, i = next++; i < seeds.count && faults < max_faults; ++done, i = next++) {
      if (done % seeds_for_each_finder == 0) find_fault = make_finder();
      const int64_t seed = seeds.first + i;
      last_words = how_to_repeat(seed);
      const std::string fault = find_fault(seed);
      if (fault.empty()) continue;
      ++faults;
      ADD_FAILURE() << "seed " << seed << ": " << fault << "\n" << last_words;
    }
    last_words.clear();
  };
  const int64_t workers = seeds.count / seeds_worth_a_thread;
  suite::on_threads(static_cast<int>(std::clamp<int64_t>(workers, 1, suite::host_cores())), work);
}

void expect_agreement(const Seeds& seeds, const std::vector<Configuration>& configurations) {
  expect_no_faults(seeds, [&]() -> FaultFinder {
    std::vector<Device> devices;
    for (const Configuration& each : configurations) devices.push_back(open(each));
    return [&, devices](int64_t seed) -> std::string {
      KernelOptions options{.features = Features::of(devices[0].target())};
      std::vector<Output> expected;
      try {
        expected = reference_outputs(RandomKernel(seed, options));
      } catch (const Error& error) {
        return fmt::format("the reference: {}", error.what());
      }
      for (size_t i = 0; i < devices.size(); ++i) {
        options.prevents_folding = configurations[i].prevents_folding;
        const std::string fault = fault_of(RandomKernel(seed, options), devices[i], expected);
        if (fault.empty()) continue;
        const std::string more =
            seeds.count == 1 ? shortest_failure(seed, options, devices[i]) : "";
        return fmt::format("{}: {}\n{}", configurations[i].name, fault, more);
      }
      return "";
    };
  });
}

}  // namespace lanewise::differential
