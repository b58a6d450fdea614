#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

// What the operating system says of this machine.

namespace lanewise::cpu {

/// The cores that this process may run on.
int usable_cores();
int64_t physical_memory();
std::string processor_name();

/// Memory for `std::free`, aligned to a cache line, and in huge pages if it is large. Null if
/// there is none.
void* allocate_aligned(size_t bytes);

}  // namespace lanewise::cpu
