#pragma once

#include <cmath>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/float_bits.h"

// How references compare two elements. Floats are compared as numbers, where kernels compare
// integer keys.

namespace lanewise::suite {

inline bool is_nan(DType dtype, uint64_t bits) {
  return is_float(dtype) && std::isnan(decode_float(dtype, bits));
}

/// The two zeros are equal, and all NaNs are equal and above every number.
inline bool is_below(DType dtype, uint64_t a, uint64_t b) {
  if (is_signed_integer(dtype)) return sign_extend(dtype, a) < sign_extend(dtype, b);
  if (!is_float(dtype)) return a < b;
  const double x = decode_float(dtype, a);
  const double y = decode_float(dtype, b);
  return x < y || (std::isnan(y) && !std::isnan(x));
}

/// Breaks the ties of `is_below`: -0, then +0; positive NaNs by rising bits, then negative NaNs by
/// falling bits.
inline bool is_below_by_bits(DType dtype, uint64_t a, uint64_t b) {
  if (is_below(dtype, a, b)) return true;
  if (a == b || is_below(dtype, b, a)) return false;
  const bool both_negative = (a & b & sign_bit(dtype)) != 0;
  return is_nan(dtype, a) && !both_negative ? a < b : a > b;
}

}  // namespace lanewise::suite
