#pragma once

#include <string_view>

#include <nanobind/ndarray.h>

#include <lanewise/runtime/tensor.h>

#include "bindings/parts.h"

namespace lanewise::python {

/// Another library's array, whose memory is held for as long as this lives.
class ForeignArray {
 public:
  /// `role` names the argument in errors.
  ForeignArray(nb::handle array, std::string_view role);

  /// The tensor must not outlive this.
  Tensor borrowed(const Device& device) const { return Tensor::wrap(device, memory_); }
  /// The tensor holds the memory itself.
  Tensor owned(const Device& device) const;

 private:
  nb::ndarray<nb::ro> array_;
  ForeignMemory memory_;
};

/// The `lanewise._kinds.Kind` of an array.
nb::object kind_of(nb::handle array);

/// DLPack's type and number of the device on which others see the tensor.
std::pair<int, int> dlpack_device(const Tensor& tensor);

/// Waits for the tensor's device, and gives an object with `__dlpack__`. It shares the memory, but
/// for that of the check device, which only kernels may touch.
nb::object exported(const Tensor& tensor);

/// The same for a row-major copy on the host.
nb::object exported_copy(const Tensor& tensor);

}  // namespace lanewise::python
