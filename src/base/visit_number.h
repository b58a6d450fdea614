#pragma once

#include <cstdint>
#include <optional>

#include <lanewise/base/scalar.h>

namespace lanewise {

/// Calls `visit` with the number as a double, a uint64_t or an int64_t, whichever holds it exactly.
template <class Visit>
auto visit_number(const Scalar& number, const Visit& visit) {
  if (number.is_float()) return visit(number.to_double());
  if (const std::optional<uint64_t> bits = number.bits_as(u64)) return visit(*bits);
  return visit(static_cast<int64_t>(number.bits_as(i64).value_or(0)));
}

}  // namespace lanewise
