#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// What the operating system says of this machine.

namespace lanewise::cpu {

#if defined(__APPLE__) && defined(__aarch64__)
inline constexpr size_t cache_line = 128;
#else
inline constexpr size_t cache_line = 64;
#endif

/// The cores that this process may run on.
int usable_cores();
int64_t physical_memory();
std::string processor_name();

/// Memory for `std::free`, aligned to a cache line, and in huge pages if it is large. Null if
/// there is none.
void* allocate_aligned(size_t bytes);

}  // namespace lanewise::cpu
