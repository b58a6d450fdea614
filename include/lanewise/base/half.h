#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] lanewise {

/// Host storage for an IEEE binary16 value. Conversion from float rounds to nearest even.
struct Half {
  uint16_t bits = 0;

  Half() = default;
  explicit Half(float value);
  explicit operator float() const;
};

/// Host storage for a bfloat16 value. Conversion from float rounds to nearest even.
struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
};

}  // namespace lanewise
