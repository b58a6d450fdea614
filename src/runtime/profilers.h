#pragma once

#include <span>
#include <string>

#include "runtime/backend.h"

// How submissions reach the `Profiler`s that are running.

namespace lanewise::runtime {

struct Recording;

/// Whether any profiler is running. It costs one load.
bool is_profiling();

/// Gives each running profiler the list's commands, which ran in those intervals.
void report_to_profilers(const std::string& device, const Recording& list,
                         std::span<const Interval> intervals);

}  // namespace lanewise::runtime
