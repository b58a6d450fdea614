#pragma once

#include <cstdint>
#include <span>

#include "backends/check/state.h"

// The reports of all the ways in which a kernel fails to come to its end.

namespace lanewise::check {

/// `strand` is at an op that needs other threads, and the rest will not come.
[[noreturn]] void report_divergence(const Run& run, const Group& group, const Subgroup& subgroup,
                                    const Strand& strand);

/// Another thread has written what `poll` waited for, on a target that does not promise it will.
[[noreturn]] void report_wait(Run& run, Group& group, const Poll& poll);

/// Every running group is asleep, and `unstarted` more find no room.
[[noreturn]] void report_standstill(const Run& run, std::span<const Cluster> running,
                                    int64_t unstarted);

[[noreturn]] void report_step_limit(const Step& step);
[[noreturn]] void report_bad_step(const Step& step, int lane, int64_t stride);
[[noreturn]] void report_overflow(const Step& step, int lane);

}  // namespace lanewise::check
