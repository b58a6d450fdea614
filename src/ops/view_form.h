#pragma once

#include <lanewise/dsl/kernel.h>
#include <lanewise/runtime/tensor.h>

#include "runtime/layout.h"

namespace lanewise::ops {

/// The properties of a tensor that a kernel is specialized on. Alignment is either 16 bytes or
/// none, which keeps the number of compiled kernels small.
struct ViewForm {
  DType dtype = f32;
  Layout layout = Layout::rows;
  bool is_aligned = true;

  static ViewForm of(const Tensor& tensor);
  /// Ignores the alignment, for a tensor that is read with scalar loads.
  static ViewForm unaligned(const Tensor& tensor);

  ViewSpec spec(int rank) const { return {rank, layout, is_aligned ? 16 : 0}; }
  bool operator==(const ViewForm&) const = default;
};

using runtime::fits_boxes;

}  // namespace lanewise::ops
