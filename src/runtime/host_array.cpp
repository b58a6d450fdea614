#include <lanewise/runtime/host_array.h>

#include "base/fail.h"
#include "runtime/layout.h"

namespace lanewise {

HostArray::HostArray(DType dtype, const Dims& shape)
    : dtype_(dtype), shape_(shape), bytes_(runtime::checked_bytes("HostArray", dtype, shape)) {}

HostArray::HostArray(DType dtype, const Dims& shape, std::span<const std::byte> bytes)
    : dtype_(dtype), shape_(shape), bytes_(bytes.begin(), bytes.end()) {
  const int64_t wanted = runtime::checked_bytes("HostArray", dtype, shape);
  if (static_cast<int64_t>(bytes.size()) != wanted) {
    refuse("HostArray: {} of shape {} takes {} bytes, but {} were given", dtype, shape, wanted,
           bytes.size());
  }
}

HostArray::HostArray(const Tensor& tensor)
    : dtype_(tensor.dtype()), shape_(tensor.shape()), bytes_(tensor.to_vector<std::byte>()) {}

Scalar HostArray::element(int64_t index) const {
  if (index < 0 || index >= shape_.product())
    refuse("HostArray::element: the index {} is outside the shape {}", index, shape_);
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[index * size_of(dtype_)], size_of(dtype_));
  return Scalar::from_bits(dtype_, bits);
}

Tensor HostArray::to(const Device& device) const {
  return Tensor::from_bytes(device, dtype_, shape_, bytes_);
}

void HostArray::check_dtype(DType expected) const {
  if (expected != dtype_) refuse("the array holds {}, but is read as {}", dtype_, expected);
}

}  // namespace lanewise
