#pragma once

#include <cstddef>

#include <lanewise/runtime/tensor.h>

#include "suite/harness/array.h"

// Moves the bytes of contiguous tensors without a kernel, in pieces, so that gigabytes need no
// staging buffer of their own size.

namespace lanewise::suite {

Array download(const Tensor& tensor);
void upload(const Array& array, const Tensor& tensor);
bool holds(const Tensor& tensor, const Array& array);
void fill_bytes(const Tensor& tensor, std::byte value);

}  // namespace lanewise::suite
