#include "ops/gemm/reference_epilogues.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lanewise::suite {
namespace {

/// The error of SiLU and GELU, relative to max(|x|, 1).
constexpr double activation_error = 0x1p-20;
/// A bound on the derivative of every activation.
constexpr double steepest_slope = 1.13;
constexpr double f32_error = 0x1p-24;

}  // namespace

Estimate rounded(const Estimate& exact) {
  return {exact.value, exact.error + f32_error * (std::abs(exact.value) + exact.error)};
}

Estimate plus(const Estimate& x, double addend) { return rounded({x.value + addend, x.error}); }

Estimate activated(const Estimate& before, Activation activation) {
  const double x = before.value;
  const double error =
      steepest_slope * before.error + activation_error * std::max(std::abs(x), 1.0);
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return {std::max(x, 0.0), before.error};
    case Activation::silu: return {x / (1 + std::exp(-x)), error};
    case Activation::gelu: return {x / 2 * std::erfc(-x / std::numbers::sqrt2), error};
    case Activation::gelu_tanh: {
      const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
      return {x / 2 * (1 + std::tanh(inner)), error};
    }
  }
  return before;
}

Estimate gated(const Estimate& gate, const Estimate& up, float limit, float alpha, float offset) {
  const double g = std::min<double>(gate.value, limit);
  const double u = std::clamp<double>(up.value, -limit, limit) + offset;
  const double opening = g / (1 + std::exp(-alpha * g));
  const double error = steepest_slope * gate.error + activation_error * std::max(std::abs(g), 1.0);
  const double up_error = rounded({u, up.error}).error;
  return rounded({opening * u, error * (std::abs(u) + up_error) + std::abs(opening) * up_error});
}

}  // namespace lanewise::suite
