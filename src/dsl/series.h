#pragma once

#include <initializer_list>

#include <lanewise/dsl/val.h>

// The elementary functions of f32 from exact operations alone: an argument is reduced to a short
// interval, on which a polynomial serves. That vectorises, and gives every device the same bits.

namespace lanewise::series {

/// The coefficients start with the constant.
Val polynomial(const Val& x, std::initializer_list<double> coefficients);

/// e^x times 2^`shift`, which overflows only if that product does.
Val exp(const Val& x, int shift = 0);
Val exp2(const Val& x);
Val expm1(const Val& x);

Val log(const Val& x);
Val log2(const Val& x);
Val log10(const Val& x);

/// The sine of x plus that many right angles.
Val sin(const Val& x, int quarter_turns);
/// Beyond this, `sin` loses accuracy.
inline constexpr double max_angle = 1e5;

/// It computes in f64, since the logarithm needs more bits than the result.
Val pow(const Val& base, const Val& exponent);

}  // namespace lanewise::series
