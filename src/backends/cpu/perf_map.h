#pragma once

#include <string_view>

// Linux's `perf` reads the names of JIT code from /tmp/perf-PID.map, which has a line of "START
// SIZE NAME" for each function. It reads the file after the process has ended, so the file stays.

namespace lanewise::cpu {

/// What LANEWISE_PERF_MAP says, or else whether `perf` started this process.
bool wants_perf_map();

/// Names all the code of an object file whose function `symbol` has been linked at `address`.
/// Failures are ignored.
void add_to_perf_map(std::string_view object, std::string_view symbol, const void* address,
                     std::string_view name);

}  // namespace lanewise::cpu
