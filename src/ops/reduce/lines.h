#pragma once

#include <lanewise/runtime/commands.h>

#include "ops/reduce/kernels.h"

// The launches that reduce or scan the last axis of tensors that have elements.

namespace lanewise::ops {

/// The type in which to combine elements for a result of `out_dtype`.
DType working_type(Reduction reduction, DType out_dtype);

struct LineReduction {
  Reduction reduction = Reduction::sum;
  int64_t count = 1;  ///< What a mean divides by.
  /// Whether a line's result must not depend on the layout, or on how many lines there are.
  bool is_invariant = false;
};

/// `out` has a last axis of one element.
void reduce_lines(Commands& commands, const LineReduction& what, Tensor x, Tensor out);

void scan_lines(Commands& commands, Reduction reduction, bool exclusive, Tensor x, Tensor out);

}  // namespace lanewise::ops
