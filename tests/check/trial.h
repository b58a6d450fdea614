#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/check/check_backend.h"
#include "support/kernels.h"

// Running one small kernel on the check device, for several targets and under every schedule.

namespace lanewise {

/// What the kernel is given. All hold i32.
struct Views {
  Kernel& k;
  View x;       ///< 256 inputs that count from 0, aligned to 16 bytes.
  View matrix;  ///< An input of 4 x 10 that is the left part of one of 4 x 12.
  View y;       ///< 256 outputs that nothing has written.
  View flags;   ///< 4096 zeros, to read and write.
  View table;   ///< 16 x 16 to read and write, for boxes. The first 8 rows count from 0.
};

struct Trial {
  LaunchShape shape{1, 64};
  std::vector<std::string> targets{"sm_90a", "sm_86", "metal", "cpu"};
  /// Whether each schedule must show the fault by itself, and not only all of them together.
  bool in_any_schedule = true;
};

using Body = std::function<void(const Views&)>;

/// A private check device with a low step limit.
Device check_device(const std::string& target, std::optional<check::Schedule> schedule = {});

/// Expects a report of this fault on the line of the running test that ends in `// here`, which
/// also names each line that ends in `// and here`. Gives the first target's report.
std::string expect_fault(const std::string& fault, const Body& body, const Trial& trial = {});

/// Expects no report, and that `flags` starts with these values afterwards.
void expect_clean(const std::vector<int32_t>& flags, const Body& body, const Trial& trial = {});

inline constexpr AtomicOptions acquire{.order = MemoryOrder::acquire};
inline constexpr AtomicOptions release{.order = MemoryOrder::release};

/// For kernels that need ordered atomics or forward progress.
inline Trial on_nvidia(LaunchShape shape) { return {shape, {"sm_90a", "sm_86"}}; }

inline const Block nothing = [] {};

}  // namespace lanewise
