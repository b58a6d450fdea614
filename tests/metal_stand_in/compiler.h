#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "metal_stand_in/controls.h"

namespace lanewise::stand_in {

inline constexpr int buffer_slots = 31;

/// What one thread's call of a kernel takes.
struct Invocation {
  const uint64_t* buffers;  ///< The address in each slot, and then that of the threadgroup memory.
  std::array<uint32_t, 3> threadgroup_position_in_grid;
  std::array<uint32_t, 3> threadgroups_per_grid;
  std::array<uint32_t, 3> threads_per_threadgroup;
  uint32_t thread_index_in_threadgroup;
};

struct Kernel {
  struct Pointee {
    uint32_t bytes;
    uint32_t alignment;
  };

  std::string name;
  uint32_t max_threads = 1024;
  std::map<int, Pointee> buffers;  ///< By slot.
  bool has_threadgroup_memory = false;
  void (*run)(const Invocation*) = nullptr;
  std::shared_ptr<void> library;
};

/// Compiles a source with one kernel for the host. As C++ for OpenCL, with no double and no generic
/// address space, it meets the rules that Metal has about both. Arithmetic that C++ leaves
/// undefined, and a misaligned access, trap. Throws `std::runtime_error` with the diagnostics.
Kernel compile(const std::string& source, bool fast_math, const Quirks& quirks);

}  // namespace lanewise::stand_in
