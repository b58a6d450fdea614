#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// How much of the machine this process may use. Its control groups are read once.

namespace lanewise {

#if defined(__APPLE__) && defined(__aarch64__)
inline constexpr size_t cache_line = 128;
#else
inline constexpr size_t cache_line = 64;
#endif

/// The cores in the affinity mask, or fewer if a control group's quota of CPU time is less.
int usable_cores();

/// The bytes past which a control group would kill the process, if that is less than the machine
/// has.
std::optional<int64_t> memory_limit();

/// That limit, or else the machine's memory.
int64_t usable_memory();

}  // namespace lanewise
