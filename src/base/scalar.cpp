#include <cmath>

#include <fmt/format.h>

#include <lanewise/base/scalar.h>

#include "base/arithmetic.h"
#include "base/float_bits.h"

namespace lanewise {

Scalar Scalar::from_bits(DType dtype, uint64_t bits) {
  if (lanewise::is_float(dtype)) return decode_float(dtype, bits);
  if (is_signed_integer(dtype)) return sign_extend(dtype, bits);
  return bits & all_ones(dtype);
}

double Scalar::to_double() const {
  if (kind_ == f64) return std::bit_cast<double>(bits_);
  if (kind_ == i64) return static_cast<double>(static_cast<int64_t>(bits_));
  return static_cast<double>(bits_);
}

std::optional<uint64_t> Scalar::bits_as(DType dtype) const {
  if (lanewise::is_float(dtype)) {
    const double value = to_double();
    const uint64_t bits = encode_float(dtype, value);
    if (std::isfinite(value) && std::isinf(decode_float(dtype, bits))) return std::nullopt;
    return bits;
  }
  Int128 whole = kind_ == i64 ? Int128{static_cast<int64_t>(bits_)} : Int128{bits_};
  if (is_float()) {
    const double value = to_double();
    if (value != std::trunc(value) || std::fabs(value) > 0x1p64) return std::nullopt;
    whole = static_cast<Int128>(value);
  }
  if (whole < -Int128{lowest_bits(dtype)} || whole > highest_bits(dtype)) return std::nullopt;
  return static_cast<uint64_t>(whole) & all_ones(dtype);
}

std::string Scalar::to_string() const {
  if (kind_ == f64) return fmt::format("{}", to_double());
  return kind_ == i64 ? std::to_string(static_cast<int64_t>(bits_)) : std::to_string(bits_);
}

}  // namespace lanewise
