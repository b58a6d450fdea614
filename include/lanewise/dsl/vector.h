#pragma once

#include <vector>

#include <lanewise/dsl/val.h>
#include <lanewise/ir/attributes.h>

// Making and taking apart one thread's vectors, which have up to 256 elements. On a GPU each
// element is a register; on a CPU they fill the SIMD registers.

namespace [[gnu::visibility("default")]] lanewise {

/// `width` copies of a scalar.
Val splat(const Operand& scalar, int width);
/// 0, 1, 2 and so on.
Val iota(DType dtype, int width, SourceLocation where = SourceLocation::here());
/// The elements of all the parts, in order.
Val pack(const std::vector<Val>& parts, SourceLocation where = SourceLocation::here());
/// Element i of the result is element `picks[i]` of the vector.
Val swizzle(const Operand& vector, std::vector<int> picks);
/// The `count` elements from `first` on.
Val subvector(const Operand& vector, int first, int count);

/// Combines a vector's elements: the upper half into the lower, until one is left. Where their
/// number is odd, the last sits that round out.
Val reduce(const Operand& vector, Combine combine);
/// `reduce` with `Combine::add`. f16 and bf16 round at each step, so widen them first.
Val sum(const Operand& vector);

}  // namespace lanewise
