#include <bit>
#include <cmath>

#include <lanewise/base/half.h>

namespace lanewise {
namespace {

constexpr uint16_t quiet_nan = 0x7fff;  // In both formats, and what NVIDIA's conversions give.
constexpr uint32_t half_rebias = (127 - 15) << 23;

/// Drops the low `count` bits, rounding to nearest even.
uint16_t round_off(uint32_t bits, int count) {
  const uint32_t odd = (bits >> count) & 1;
  return static_cast<uint16_t>((bits + (1U << (count - 1)) - 1 + odd) >> count);
}

}  // namespace

Half::Half(float value) {
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits = quiet_nan;
    return;
  }
  if (magnitude >= 65520.F) {
    bits = 0x7c00;
  } else if (magnitude < 0x1p-14F) {
    bits = static_cast<uint16_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    bits = round_off(std::bit_cast<uint32_t>(magnitude) - half_rebias, 13);
  }
  if (std::signbit(value)) bits |= 0x8000;
}

Half::operator float() const {
  const uint32_t rest = bits & 0x7fffU;
  float magnitude = 0;
  if (rest >= 0x7c00) {
    magnitude = std::bit_cast<float>(0x7f800000U | rest << 13);
  } else if (rest < 0x0400) {
    magnitude = static_cast<float>(rest) * 0x1p-24F;
  } else {
    magnitude = std::bit_cast<float>((rest << 13) + half_rebias);
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

BFloat16::BFloat16(float value)
    : bits(std::isnan(value) ? quiet_nan : round_off(std::bit_cast<uint32_t>(value), 16)) {}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

}  // namespace lanewise
