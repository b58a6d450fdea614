#include "dsl/series.h"

#include <cmath>
#include <iterator>
#include <numbers>
#include <optional>

#include <lanewise/dsl/arithmetic.h>

namespace lanewise::series {
namespace {

using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;

/// Unlike `clamp`, it keeps a NaN.
Val limited(const Val& x, double bound) {
  return select(x < -bound, -bound, select(x > bound, bound, x));
}

struct Rounded {
  Val as_float;
  Val as_integer;
};

/// The whole number nearest to x times `factor`. Adding 1.5 * 2^23 leaves it in the low bits.
Rounded nearest_whole(const Val& x, double factor) {
  const Val shifted = fma(x, factor, 0x1.8p23);
  return {shifted - 0x1.8p23, bitcast(shifted, i32) - 0x4b400000};
}

Val power_of_two(const Val& exponent) { return bitcast((exponent + 127) << 23, f32); }

/// In two factors, so that each has a normal exponent.
Val scaled(const Val& x, const Val& exponent) {
  return x * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

/// e^r - 1 for |r| up to ln(2) / 2.
Val small_expm1(const Val& r) {
  return fma(r * r, polynomial(r, {1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040}), r);
}

/// e^x as 2^exponent (1 + excess).
struct Power {
  Val exponent;
  Val excess;
};

Power power_of_e(const Val& x) {
  const Val inside = limited(x, 110);
  const auto [n, exponent] = nearest_whole(inside, log2e);
  // ln(2) in two parts.
  return {exponent, small_expm1(fma(n, 0x1.05c61p-29, fma(n, -0x1.62e43p-1, inside)))};
}

/// The logarithm to the base whose logarithms of 2 and of e are given.
Val logarithm(const Val& x, double of_two, double of_e) {
  constexpr int32_t root_of_half = 0x3f3504f3;
  const Val is_denormal = x < 0x1p-126;
  const Val bits = bitcast(select(is_denormal, x * 0x1p23, x), i32);
  const Val exponent = (bits - root_of_half) >> 23;
  const Val f = bitcast(bits - (exponent << 23), f32) - 1;
  // Fitted for the least relative error, with 1 + f between the roots of 1/2 and of 2.
  const Val curve = f * f *
                    polynomial(f, {-0.49999988, 0.33333325, -0.2500161, 0.20002013, -0.1660843,
                                   0.14180596, -0.132475, 0.12914729, -0.0762317});
  const Val of_fraction = of_e == 1 ? f + curve : fma(f, of_e, curve * of_e);
  const Val twos = cast(select(is_denormal, exponent - 23, exponent), f32);
  // With the factor in two parts, a power of ten has a whole logarithm.
  const double rest = of_two - static_cast<float>(of_two);
  const Val result = fma(twos, of_two, of_e == log10e ? fma(twos, rest, of_fraction) : of_fraction);
  const Val otherwise = select(x == 0, -INFINITY, select(x < 0, NAN, x));
  return select((x > 0) & (x < INFINITY), result, otherwise);
}

/// For an f64 that is positive and finite, to 2^-39.
Val wide_log2(const Val& x) {
  constexpr int64_t root_of_half = 0x3fe6a09e667f3bcd;
  const Val bits = bitcast(x, i64);
  const Val exponent = (bits - root_of_half) >> 52;
  const Val fraction = bitcast(bits - (exponent << 52), f64);
  const Val s = (fraction - 1) / (fraction + 1);
  const Val ratio = polynomial(s * s, {1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13});
  return fma(s * ratio, 2 * log2e, cast(cast(exponent, i32), f64));
}

/// For an f64, to 2^-32, and only as far as an f32 needs.
Val wide_exp2(const Val& x) {
  const Val inside = limited(x, 200);
  const Val shifted = inside + 0x1.8p52;
  const Val r = (inside - (shifted - 0x1.8p52)) * ln2;
  return polynomial(r, {1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320}) *
         bitcast((bitcast(shifted, i64) + 1023) << 52, f64);
}

}  // namespace

Val polynomial(const Val& x, std::initializer_list<double> coefficients) {
  std::optional<Val> sum;
  for (size_t power = coefficients.size(); power-- > 0;) {
    const double coefficient = std::data(coefficients)[power];
    const Val value = sum ? fma(*sum, x, coefficient) : Val(x.dtype(), coefficient);
    sum.emplace(value);
  }
  return *sum;
}

Val exp(const Val& x, int shift) {
  const Power power = power_of_e(x);
  return scaled(1 + power.excess, power.exponent + shift);
}

Val exp2(const Val& x) {
  const Val inside = limited(x, 160);
  const auto [n, exponent] = nearest_whole(inside, 1);
  return scaled(1 + small_expm1((inside - n) * ln2), exponent);
}

Val expm1(const Val& x) {
  const Power power = power_of_e(select(x < -20, -20, x));
  // Half of it comes first, since 2^128 is no f32.
  const Val half_scale = power_of_two(min(power.exponent - 1, 127));
  const Val result = 2 * fma(half_scale, power.excess, half_scale - 0.5);
  return select(abs(x) < 0x1p-30, x, select(x > 89, INFINITY, result));
}

Val log(const Val& x) { return logarithm(x, ln2, 1); }
Val log2(const Val& x) { return logarithm(x, 1, log2e); }
Val log10(const Val& x) { return logarithm(x, ln2 * log10e, log10e); }

Val sin(const Val& x, int quarter_turns) {
  const auto [n, turns] = nearest_whole(x, 2 * std::numbers::inv_pi);
  // pi / 2 in three parts.
  const Val r = fma(n, 0x1.ee59dap-50, fma(n, 0x1.777a5cp-25, fma(n, -0x1.921fb6p0, x)));
  const Val s = r * r;
  const Val sine = fma(r * s, polynomial(s, {-1. / 6, 1. / 120, -1. / 5040, 1. / 362880}), r);
  const Val cosine = polynomial(s, {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800});
  const Val quadrant = turns + quarter_turns;
  const Val size = select((quadrant & 1) == 0, sine, cosine);
  const Val result = select((quadrant & 2) == 0, size, -size);
  return quarter_turns == 0 ? select(x == 0, x, result) : result;
}

Val pow(const Val& base, const Val& exponent) {
  const Val size = cast(abs(base), f64);
  const Val in_bits = select(size == 0, -INFINITY, select(size < INFINITY, wide_log2(size), size));
  const Val power = cast(wide_exp2(in_bits * cast(exponent, f64)), f32);
  const Val is_whole = round(exponent) == exponent;
  const Val is_odd = is_whole & (round(exponent * 0.5) != exponent * 0.5);
  const Val is_complex = (base < 0) & (base > -INFINITY) & !is_whole;
  const Val is_one = (exponent == 0) | (base == 1) | ((base == -1) & is_inf(exponent));
  return select(is_one, 1, select(is_complex, NAN, select(is_odd, copy_sign(power, base), power)));
}

}  // namespace lanewise::series
