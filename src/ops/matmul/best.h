#pragma once

#include <lanewise/dsl/kernel.h>

// The end of a product whose one row only has to give its argmax. Each group offers its best column
// to one of some slots, by an atomic maximum, which comes out the same in any order.

namespace lanewise::ops {

/// Of u64, which start as zeros. They are many, so that the atomics do not queue.
inline constexpr int best_slots = 256;

void offer_best(const View& slots, const Val& values, const Val& column, const Val& exists);

/// One group. It writes the winner of "slots" to "out".
KernelDef take_best_kernel(DType out_dtype);

}  // namespace lanewise::ops
