#include <cmath>
#include <numbers>

#include <lanewise/dsl.h>
#include <lanewise/dsl/math.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/series.h"
#include "dsl/trace.h"

// Polynomials that are not Taylor series were fitted for the least relative error of the function.

namespace lanewise {
namespace {

using dsl::Trace;
using ir::Op;
using series::polynomial;
using std::numbers::pi;

/// Calls `function` with the operands as f32, and rounds what it gives to their dtype.
template <class Function, class... Operands>
Val in_f32(std::string_view name, const Function& function, const Operand& first,
           const Operands&... rest) {
  Trace& trace = Trace::at(first);
  const std::vector<ir::Id> values = trace.unify({&first, &rest...});
  const DType dtype = trace.wrap(values[0]).dtype();
  if (dtype != f32 && !is_half(dtype))
    trace.reject(fmt::format("{} needs f32, f16 or bf16, but got {}", name, dtype));
  const CalledFrom called(first.where());
  const Val x = cast(trace.wrap(values[0]), f32);
  if constexpr (sizeof...(rest) == 0) {
    return cast(function(x), dtype);
  } else {
    return cast(function(x, cast(trace.wrap(values[1]), f32)), dtype);
  }
}

/// The back end's own function, but for a CPU, whose library takes one element at a time.
template <class Function, class... Operands>
Val own_or_series(Op op, const Function& function, const Operand& first, const Operands&... rest) {
  const Val own = dsl::apply(op, {&first, &rest...});
  if (Trace::at(first).target().simt || own.dtype() == f64) return own;
  return in_f32(ir::info(op).name, function, first, rest...);
}

Val sine_or_cosine(Op op, const Operand& angle) {
  // A tile cannot steer the branch below, so its elements come here once it is expanded.
  if (Trace::at(angle).shape_of(angle).is_tile()) return dsl::apply(op, {&angle});
  const auto with_any_angle = [op](const Val& x) {
    Var result = series::sin(x, op == Op::cos ? 1 : 0);
    const Val is_huge = abs(x) > series::max_angle;
    when(reduce(is_huge, Combine::bit_or), [&] {
      // Not x itself, or the builder would reuse the op from before the branch.
      const Operand huge = select(is_huge, x, result);
      result = select(is_huge, dsl::apply(op, {&huge}), result);
    });
    return result.get();
  };
  return own_or_series(op, with_any_angle, angle);
}

Val log_of_one_plus(const Val& x) {
  const Val sum = 1 + x;
  const Val lost = (x - (sum - 1)) / sum;
  return select(sum == 1, x, series::log(sum) + select(is_nan(lost), 0, lost));
}

Val angle_of(const Val& y, const Val& x) {
  const Val is_steep = abs(y) > abs(x);
  const Val less = select(is_steep, abs(x), abs(y));
  const Val more = select(is_steep, abs(y), abs(x));
  // Two zeros have the slope 0, and two infinities 1.
  const Val t = select(less == more, cast(more != 0, f32), less / more);
  const Val s = t * t;
  const Val in_octant = fma(t * s,
                            polynomial(s, {-0.33333153, 0.19993769, -0.14211024, 0.10665893,
                                           -0.075519934, 0.043209426, -0.01636652, 0.0029203598}),
                            t);
  const Val in_quadrant = select(is_steep, pi / 2 - in_octant, in_octant);
  return copy_sign(select(sign_bit(x), pi - in_quadrant, in_quadrant), y);
}

/// The other leg of a right triangle with a hypotenuse of 1.
Val other_leg(const Val& x) { return sqrt(fma(-x, x, 1)); }

/// For an x of 0 or more.
Val erfc_of_size(const Val& size) {
  const Val x = select(size > 10.1, 10.1, size);  // It is 0 from there on.
  const Val excess = polynomial(
      (x - 2) / (x + 2), {0.2769784, -0.09276384, -0.16603142, 0.16405372, -0.05420538,
                          -0.008054563, 0.008636892, 0.0013089365, -0.0012365393, -0.00040228353});
  const Val ratio = (1 + excess) / fma(x, 2, 1);
  // The square's rounding error would be magnified by up to its size.
  const Val square = x * x;
  return series::exp(-square) * fma(ratio, fma(-x, x, square), ratio);
}

/// For |x| up to 1.
Val small_erf(const Val& x) {
  return fma(x,
             polynomial(x * x, {0.12837917, -0.37612626, 0.11283579, -0.026853347, 0.005187162,
                                -0.0007997853, 7.806903e-05}),
             x);
}

}  // namespace

Val exp(const Operand& x) {
  return own_or_series(Op::exp, [](const Val& wide) { return series::exp(wide); }, x);
}
Val exp2(const Operand& x) { return own_or_series(Op::exp2, series::exp2, x); }
Val log(const Operand& x) { return own_or_series(Op::log, series::log, x); }
Val log2(const Operand& x) { return own_or_series(Op::log2, series::log2, x); }
Val sin(const Operand& x) { return sine_or_cosine(Op::sin, x); }
Val cos(const Operand& x) { return sine_or_cosine(Op::cos, x); }
Val pow(const Operand& base, const Operand& exponent) {
  return own_or_series(Op::pow, series::pow, base, exponent);
}

Val tan(const Operand& x) {
  const auto quotient = [](const Operand& angle) { return sin(angle) / cos(angle); };
  return is_half(abs(x).dtype()) ? in_f32("tan", quotient, x) : quotient(x);
}

Val expm1(const Operand& x) { return in_f32("expm1", series::expm1, x); }
Val log1p(const Operand& x) { return in_f32("log1p", log_of_one_plus, x); }
Val log10(const Operand& x) { return in_f32("log10", series::log10, x); }

Val asin(const Operand& x) {
  return in_f32("asin", [](const Val& sine) { return angle_of(sine, other_leg(sine)); }, x);
}
Val acos(const Operand& x) {
  return in_f32("acos", [](const Val& cosine) { return angle_of(other_leg(cosine), cosine); }, x);
}
Val atan(const Operand& x) { return in_f32("atan", angle_of, x, Operand(1, x.where())); }
Val atan2(const Operand& y, const Operand& x) { return in_f32("atan2", angle_of, y, x); }

Val sinh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val excess = series::expm1(abs(t));
    const Val near = 0.5 * (excess + excess / (excess + 1));
    return copy_sign(select(abs(t) < 20, near, series::exp(abs(t), -1)), t);
  };
  return in_f32("sinh", function, x);
}

Val cosh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val half = series::exp(abs(t), -1);
    return half + 0.25 / half;
  };
  return in_f32("cosh", function, x);
}

Val tanh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val excess = series::expm1(-2 * abs(t));
    return copy_sign(excess / (excess + 2), t);
  };
  return in_f32("tanh", function, x);
}

Val asinh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val size = abs(t);
    const Val is_huge = size > 0x1p26;
    const Val excess = size + size * size / (1 + sqrt(fma(size, size, 1)));
    const Val logarithm = log_of_one_plus(select(is_huge, size, excess));
    return copy_sign(select(is_huge, logarithm + std::numbers::ln2, logarithm), t);
  };
  return in_f32("asinh", function, x);
}

Val acosh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val is_huge = t > 0x1p26;
    const Val logarithm = log_of_one_plus(select(is_huge, t, t - 1 + sqrt(fma(t, t, -1))));
    return select(t < 1, NAN, select(is_huge, logarithm + std::numbers::ln2, logarithm));
  };
  return in_f32("acosh", function, x);
}

Val atanh(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val size = abs(t);
    return select(size > 1, NAN, copy_sign(0.5 * log_of_one_plus(2 * size / (1 - size)), t));
  };
  return in_f32("atanh", function, x);
}

Val erf(const Operand& x) {
  const auto function = [](const Val& t) {
    return select(abs(t) < 1, small_erf(t), copy_sign(1 - erfc_of_size(abs(t)), t));
  };
  return in_f32("erf", function, x);
}

Val erfc(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val tail = erfc_of_size(abs(t));
    return select(abs(t) < 0.5, 1 - small_erf(t), select(t < 0, 2 - tail, tail));
  };
  return in_f32("erfc", function, x);
}

// The change of variable is from Giles, "Approximating the erfinv function".
Val erfinv(const Operand& x) {
  const auto function = [](const Val& t) {
    const Val w = -series::log(fma(-t, t, 1));
    const Val centre =
        polynomial(w - 2.5, {1.5014094, 0.24664071, -0.004177694, -0.001253694, 0.00021859705,
                             -4.4005164e-06, -3.5281396e-06, 3.4403797e-07, 2.8502942e-08});
    const Val tail =
        polynomial(sqrt(w) - 3, {2.8329768, 1.0016742, 0.009440699, -0.007622643, 0.0057314583,
                                 -0.0036738238, 0.0013620039, 0.000101620695, -0.00020675351});
    return t * select(w < 5, centre, select(w == INFINITY, w, tail));
  };
  return in_f32("erfinv", function, x);
}

Val fast_exp2(const Operand& x) { return dsl::apply(Op::fast_exp2, {&x}); }
Val fast_log2(const Operand& x) { return own_or_series(Op::fast_log2, series::log2, x); }
Val fast_reciprocal(const Operand& x) { return dsl::apply(Op::fast_reciprocal, {&x}); }
Val fast_rsqrt(const Operand& x) { return dsl::apply(Op::fast_rsqrt, {&x}); }

}  // namespace lanewise
