#include "formats/element_order.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace lanewise {
namespace {

/// Calls `action` with the size of an element as a compile-time constant.
template <class Action>
void with_element_size(DType dtype, const Action& action) {
  switch (size_of(dtype)) {
    case 1: return action(std::integral_constant<int64_t, 1>());
    case 2: return action(std::integral_constant<int64_t, 2>());
    case 4: return action(std::integral_constant<int64_t, 4>());
    default: return action(std::integral_constant<int64_t, 8>());
  }
}

/// The first and the last axis of an array: the source is dense along one, the result along the
/// other. Strides count elements.
struct Plane {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t source_column_stride = 0;
  int64_t result_row_stride = 0;
};

template <int64_t Size>
void transpose_plane(const Plane& plane, const std::byte* source, std::byte* result) {
  constexpr int64_t band = 32;  // Columns at a time: few enough for their lines to stay in cache.
  for (int64_t first = 0; first < plane.columns; first += band) {
    const int64_t stop = std::min(first + band, plane.columns);
    for (int64_t row = 0; row < plane.rows; ++row) {
      for (int64_t column = first; column < stop; ++column) {
        std::memcpy(result + (row * plane.result_row_stride + column) * Size,
                    source + (column * plane.source_column_stride + row) * Size, Size);
      }
    }
  }
}

/// The column-major position of the element whose row-major position is `index`.
int64_t column_major_index(const Dims& shape, int64_t index) {
  int64_t position = 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    position = position * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

}  // namespace

void swap_byte_order(HostArray& array) {
  const std::span<std::byte> bytes = array.bytes();
  with_element_size(array.dtype(), [&](auto size) {
    for (auto element = bytes.begin(); element != bytes.end(); element += size()) {
      std::reverse(element, element + size());
    }
  });
}

void keep_bools_to_one_bit(std::span<std::byte> bools) {
  for (std::byte& byte : bools) byte = static_cast<std::byte>(byte != std::byte{0});
}

HostArray from_column_major(HostArray stored) {
  Dims shape;
  for (const int64_t extent : stored.shape()) {
    if (extent != 1) shape.push_back(extent);
  }
  if (shape.size() < 2 || stored.bytes().empty()) return stored;

  const Dims middle = shape.without(shape.size() - 1).without(0);
  const int64_t planes = middle.product();
  const Plane plane{.rows = shape[0],
                    .columns = shape.back(),
                    .source_column_stride = shape[0] * planes,
                    .result_row_stride = shape.back() * planes};
  HostArray result(stored.dtype(), stored.shape());
  with_element_size(stored.dtype(), [&](auto size) {
    for (int64_t i = 0; i < planes; ++i) {
      transpose_plane<size()>(
          plane, stored.bytes().data() + column_major_index(middle, i) * plane.rows * size(),
          result.bytes().data() + i * plane.columns * size());
    }
  });
  return result;
}

}  // namespace lanewise
