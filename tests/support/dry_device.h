#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <lanewise/runtime/device.h>

#include "codegen/source.h"

namespace lanewise {

/// A device with 80 GB that runs nothing, for testing the host's side of a model at its real size.
/// Its memory is only address space. Kernels are traced, lowered and written as source, and their
/// launches and tensor maps are checked. Every word that the host reads back is 1.
class DryDevice {
 public:
  /// By default it is an H100.
  explicit DryDevice(std::string_view target = "sm_90a", int processors = 132);

  const Device& device() const { return device_; }
  /// The distinct kernels that it has loaded, in order.
  std::vector<codegen::Source> sources() const;
  /// The most bytes that have been allocated at once, idle blocks included.
  int64_t peak() const;

 private:
  Device device_;
};

}  // namespace lanewise
