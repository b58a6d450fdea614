#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <lanewise/runtime/device.h>

#include "runtime/backend.h"

namespace lanewise {

struct LateLimits {
  int64_t memory = 64 << 20;
  int64_t staging = 256 << 20;
};

/// A device that computes on the cpu, but is as awkward as a GPU may be:
///
/// - Work runs on another thread, and not before it is waited for or dozens of lists are queued.
/// - The host must stage its memory, of which there is little. Kernels and graphs need some too.
/// - New and freed memory is poisoned. The test fails if freed memory is written, or any is leaked.
Device open_late_device(const LateLimits& limits = {});

/// What a late device takes as a stream. It notes what it is given, and the queue runs that.
struct LateStream {
  bool is_capturing = false;
  int lists = 0;
  int waits_for_queue = 0;
  std::vector<runtime::Work> graph;
  std::vector<std::shared_ptr<void>> tokens;  ///< Clearing them stands for the graph's end.
};

/// For tests of what may happen while work is in flight. They run on the default device, and on a
/// late one.
class OnEachQueue : public testing::TestWithParam<std::string> {
 public:
  static auto queues() { return testing::Values(std::string("default"), std::string("late")); }
  static std::string name_of_test(const testing::TestParamInfo<std::string>& test) {
    return test.param;
  }

 protected:
  void SetUp() override;
  /// Checks that the test has left no memory in use.
  void TearDown() override;

  const Device& device() const { return *device_; }
  static bool is_late() { return GetParam() == "late"; }

 private:
  std::optional<Device> device_;
  int64_t in_use_ = 0;
};

/// Why the cpu device, and so a late one, cannot be opened.
std::optional<std::string> why_no_cpu();

}  // namespace lanewise
