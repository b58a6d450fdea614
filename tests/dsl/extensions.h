#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "support/kernels.h"

// For tests of the ops that only some targets have. They run on the default device if it has the
// op, and else on the check device, so the same test shows that a GPU and the checker agree.

namespace lanewise {

Device device_with(MatrixAtom atom);
Device device_with(bool Target::* feature);

/// A matrix of small integers, whose products are exact in every float type that they pass through.
struct IntegerMatrix {
  IntegerMatrix(int row_count, int column_count, uint32_t seed);

  double at(int row, int column) const { return values[row * columns + column]; }

  int rows;
  int columns;
  std::vector<double> values;
};

/// A matrix whose elements are `element(row, column)`.
Tensor upload_matrix(const Device& device, DType dtype, int rows, int columns,
                     const std::function<double(int, int)>& element);
Tensor upload_matrix(const Device& device, DType dtype, const IntegerMatrix& numbers,
                     bool transposed = false);

/// a times the transpose of b, by rows.
std::vector<float> product_of(const IntegerMatrix& a, const IntegerMatrix& b);

inline constexpr ViewSpec aligned_matrix{.rank = 2, .layout = Layout::rows, .alignment = 16};

/// The index at which a panel keeps the element that would be at `index` with no swizzle.
Val swizzled(const Val& index, DType dtype, int row_bytes);

}  // namespace lanewise
