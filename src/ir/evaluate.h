#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir/op.h"

namespace lanewise::ir {

/// One element of each operand.
struct Elements {
  std::array<uint64_t, 3> bits{};
  std::array<DType, 3> dtypes{};
};

/// The meaning of the elementwise ops, which every back end must match: the bits of one element of
/// the result. Nothing for the ops whose results are only bounded, such as `exp`.
std::optional<uint64_t> evaluate(Op op, DType result, const Elements& operands);

}  // namespace lanewise::ir
