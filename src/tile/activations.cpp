#include <array>
#include <numbers>
#include <span>

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

namespace lanewise {

using std::numbers::log2e;

Val sigmoid(const Val& x) { return fast_reciprocal(1 + fast_exp2(x * -log2e)); }

Val fast_tanh(const Val& x) {
  // Near zero, 2 * sigmoid(2x) - 1 would cancel. The Taylor series has a relative error of 3e-8
  // there.
  const Val square = x * x;
  const Val series = x * fma(square, fma(square, fma(square, -17. / 315, 2. / 15), -1. / 3), 1);
  return select(abs(x) < 0.18, series, fma(sigmoid(2 * x), 2, -1));
}

Val relu(const Val& x) { return select(x < 0, 0, x); }

Val silu(const Val& x) { return x * sigmoid(x); }

Val gelu(const Val& x) {
  // Half of erfc(|x| / sqrt 2), by formula 7.1.26 of Abramowitz and Stegun.
  constexpr std::array coefficients{1.061405429, -1.453152027, 1.421413741, -0.284496736,
                                    0.254829592};
  const Val t = fast_reciprocal(fma(abs(x), 0.3275911 / std::numbers::sqrt2, 1));
  Var polynomial = t * (coefficients[0] / 2);
  for (const double coefficient : std::span(coefficients).subspan(1))
    polynomial = (polynomial + coefficient / 2) * t;
  const Val tail = polynomial * fast_exp2(x * x * (-log2e / 2));
  return x * select(x < 0, tail, 1 - tail);
}

Val gelu_tanh(const Val& x) {
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * fma(x * x, 0.044715 * slope, slope));
}

Val limited_swiglu(const Val& gate, const Val& up, const Val& limit, const Val& alpha,
                   const Val& offset) {
  const Val g = select(gate > limit, limit, gate);
  const Val u = select(up > limit, limit, select(up < -limit, -limit, up));
  return g * sigmoid(alpha * g) * (u + offset);
}

Val softcap(const Val& x, const Operand& cap) { return cap * fast_tanh(x * (1 / cap)); }

}  // namespace lanewise
