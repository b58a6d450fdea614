#pragma once

#include <functional>
#include <string>

#include "ir/function.h"

namespace lanewise::ir {

/// Copies the computation of a condition out of a function. Nothing if it depends on anything that
/// the host does not know at the launch.
std::optional<Requirement> extract_requirement(const Function& function, Id condition,
                                               std::string message);

/// Likewise for a number, with i64 in place of i32, so that a product of extents does not overflow.
std::optional<HostExpression> extract_count(const Function& function, Id count);

/// The bits of the result, given those of each leaf that is not a constant.
uint64_t evaluate(const HostExpression& steps,
                  const std::function<uint64_t(const Node&)>& leaf_bits);

/// The condition as an expression, such as "eq(rem(x.extent(1), 8), 0)".
std::string to_string(const Requirement& requirement, const Signature& signature);

}  // namespace lanewise::ir
