#include "ops/rope/rotation.h"

#include <numbers>

#include <lanewise/dsl.h>

#include "dsl/series.h"

namespace lanewise::ops {
namespace {

/// Range reduction in fixed point. The u64 product overflows once per full turn, and its top 32
/// bits, taken as signed, are an angle from -pi to pi.
Val angle_of(const Val& positions, const Val& turns) {
  const Val fraction = cast((cast(positions, u64) * turns) >> 32, i32);
  return cast(fraction, f32) * (std::numbers::pi * 0x1p-31);
}

}  // namespace

Angles::Angles(const Val& positions, const Val& turns, const Val& magnitude)
    : radians_(angle_of(positions, turns)),
      sine_(series::sin(radians_, 0) * magnitude),
      cosine_(series::sin(radians_, 1) * magnitude) {}

Pairs Angles::rotate(const Pairs& pairs) const {
  const auto& [a, b] = pairs;
  return {fma(a, cosine_, -(b * sine_)), fma(b, cosine_, a * sine_)};
}

Pairs Angles::rotate(const Pairs& pairs, const Val& wanted) const {
  const Pairs turned = rotate(pairs);
  return {select(wanted, turned.first, pairs.first), select(wanted, turned.second, pairs.second)};
}

Val Angles::rotate_adjacent(const Val& elements, const Val& wanted) const {
  return rotate(Pairs::of_adjacent(elements), wanted).adjacent();
}

}  // namespace lanewise::ops
