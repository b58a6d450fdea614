#pragma once

#include <optional>

#include <lanewise/runtime/device.h>

// The devices on which other libraries' arrays live.

namespace lanewise::python {

/// Whether its kernels run on the host, and so can use any host memory.
inline bool runs_on_host(const Device& device) {
  return device.target().is_checked || !device.target().simt;
}

/// For arrays in host memory: the check device if `chosen` or LANEWISE_DEVICE names it, and else
/// the cpu.
Device host_device(const std::optional<Device>& chosen);

const Device& cuda_device(int ordinal);
std::optional<int> cuda_ordinal(const Device& device);

}  // namespace lanewise::python
