#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <lanewise/base/dims.h>
#include <lanewise/base/dtype.h>
#include <lanewise/base/scalar.h>
#include <lanewise/runtime/tensor.h>

namespace [[gnu::visibility("default")]] lanewise {

/// A row-major array in host memory, which needs no device.
class HostArray {
 public:
  /// An array of zeros. Throws `invalid_argument` on a negative or overflowing shape.
  HostArray(DType dtype, const Dims& shape);
  /// `bytes` must be exactly the array's size.
  HostArray(DType dtype, const Dims& shape, std::span<const std::byte> bytes);
  template <Element T>
  HostArray(const std::vector<T>& values, const Dims& shape)
      : HostArray(dtype_of<T>(), shape, std::as_bytes(std::span(values))) {}
  template <Element T>
  HostArray(const std::vector<T>& values)  // NOLINT(google-explicit-constructor)
      : HostArray(values, {static_cast<int64_t>(values.size())}) {}
  /// Waits for submitted work and copies the tensor.
  explicit HostArray(const Tensor& tensor);

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// Throws `invalid_argument` unless `T` is the array's dtype.
  template <Element T>
  std::vector<T> to_vector() const {
    check_dtype(dtype_of<T>());
    const auto* first = reinterpret_cast<const T*>(bytes_.data());
    return std::vector<T>(first, first + shape_.product());
  }

  /// The element with that row-major index. A bool is 0 or 1.
  Scalar element(int64_t index) const;

  Tensor to(const Device& device) const;

 private:
  void check_dtype(DType expected) const;

  DType dtype_;
  Dims shape_;
  std::vector<std::byte> bytes_;
};

}  // namespace lanewise
