#pragma once

#include <lanewise/dsl/kernel.h>
#include <lanewise/runtime/tensor.h>

namespace lanewise::ops {

/// What a kernel's spec keeps of a tensor. Rows are either aligned to 16 bytes or not at all, so
/// that few kernels serve all layouts.
struct ViewForm {
  DType dtype = f32;
  Layout layout = Layout::rows;
  bool is_aligned = true;

  static ViewForm of(const Tensor& tensor);
  /// For a tensor that is read an element at a time.
  static ViewForm unaligned(const Tensor& tensor);

  ViewSpec spec(int rank) const { return {rank, layout, is_aligned ? 16 : 0}; }
  bool operator==(const ViewForm&) const = default;
};

/// Whether a kernel can copy the tensor in boxes.
bool fits_boxes(const Tensor& tensor);

}  // namespace lanewise::ops
