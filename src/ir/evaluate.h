#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ir/function.h"

namespace lanewise::ir {

/// One element of each operand.
struct Elements {
  std::array<uint64_t, 3> bits{};
  std::array<DType, 3> dtypes{};
};

/// The meaning of the elementwise ops, which every back end must match: the bits of one element of
/// the result. Nothing for the ops whose results are only bounded, such as `exp`.
std::optional<uint64_t> evaluate(Op op, DType result, const Elements& operands);

/// Computes many elements of one elementwise node. The ops that are only bounded come out as the
/// host's f64 result, rounded.
class Evaluator {
 public:
  /// An op with fewer than three operands ignores the rest, but they must be readable.
  using Operands = std::array<const uint64_t*, 3>;
  struct Shape {
    Op op;
    DType result;
    std::array<DType, 3> dtypes;
  };
  using Loop = void (*)(const Shape&, const Operands&, uint64_t*, int);

  Evaluator() = default;
  Evaluator(const Function& function, const Node& node);

  void operator()(const Operands& operands, uint64_t* results, int count) const {
    loop_(shape_, operands, results, count);
  }

 private:
  Shape shape_{};
  Loop loop_ = nullptr;
};

}  // namespace lanewise::ir
