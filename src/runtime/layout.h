#pragma once

#include <cstdint>
#include <string_view>

#include <lanewise/runtime/tensor.h>

// Facts about shapes and strides.

namespace lanewise::runtime {

/// The size of a row-major array. Refuses a negative extent, and a size that would overflow.
int64_t checked_bytes(std::string_view call, DType dtype, const Dims& shape);

Dims row_major_strides(const Dims& shape);

/// Refuses strides that do not match the shape in number, or whose reach would overflow.
void check_strides(std::string_view call, const Dims& shape, const Dims& strides);

/// Converts an axis, which may be negative, to the range [0, rank). Throws if it is out of range.
int checked_axis(std::string_view call, int64_t axis, int rank);

/// The offsets of a view's lowest and highest elements from its first. It must have elements.
struct Reach {
  int64_t lowest = 0;
  int64_t highest = 0;

  int64_t span() const { return highest - lowest + 1; }
};
Reach reach_of(const Dims& shape, const Dims& strides);
inline Reach reach_of(const Tensor& tensor) { return reach_of(tensor.shape(), tensor.strides()); }

/// Whether a kernel can index the tensor with i32, and step a little past its end.
bool fits_32_bit_index(const Tensor& tensor);

/// The largest alignment, in bytes, that any op's plan looks for.
inline constexpr int widest_alignment = 16;

/// The largest power of two, up to `widest_alignment`, that divides the address of every row.
int row_alignment(const Tensor& tensor);

/// Whether TMA can copy tiles of the tensor; see `Box`.
bool fits_boxes(const Tensor& tensor);

/// Whether two tensors are the same elements in the same order.
bool is_same_view(const Tensor& a, const Tensor& b);

// These two are conservative: they return true if a layout is too complex to decide.

/// Whether two tensors share a byte.
bool overlap(const Tensor& a, const Tensor& b);
/// Whether two of a tensor's elements share an address, as in a broadcast view.
bool overlaps_itself(const Tensor& tensor);

}  // namespace lanewise::runtime
