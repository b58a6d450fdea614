#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "differential/generator/random_kernel.h"
#include "runtime/kernel_cache.h"

// Runs random kernels in several ways, and compares each with what the check device makes of the
// bare trace.

namespace lanewise::differential {

/// One way to run a kernel.
struct Configuration {
  std::string name;
  std::function<std::unique_ptr<runtime::Backend>()> open_backend;
  runtime::Pipeline pipeline = runtime::Pipeline::standard();
  bool prevents_folding = false;
};

struct Seeds {
  /// `count` seeds from `first` on, or eight times as many in a full run. LANEWISE_TEST_SEED and
  /// LANEWISE_TEST_SEEDS override the two.
  static Seeds chosen(int64_t first, int64_t count);

  int64_t first = 0;
  int64_t count = 0;
};

/// The outputs that every configuration must give.
std::vector<Output> reference_outputs(const RandomKernel& kernel);

/// Calls `find_fault(seed)`, on all cores if there are many seeds, and fails the test with each
/// text that is not empty. It stops after a few. Each thread makes its own `find_fault` now and
/// then, which may hold devices.
using FaultFinder = std::function<std::string(int64_t seed)>;
void expect_no_faults(const Seeds& seeds, const std::function<FaultFinder()>& make_finder);

/// Fails the test, for each seed, with the first configuration that differs from the reference.
void expect_agreement(const Seeds& seeds, const std::vector<Configuration>& configurations);

}  // namespace lanewise::differential
