#include "autotune/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "base/fail.h"

namespace lanewise::autotune {
namespace {

/// A few ulps of a 16-bit float. The wider ones leave room for long sums in different orders.
double tolerance_of(DType dtype) {
  if (dtype == bf16) return 2e-2;
  if (dtype == f16) return 4e-3;
  return dtype == f32 ? 5e-4 : 1e-10;
}

/// The median of the `count` elements from `first` on that are finite and not zero.
double typical_magnitude(const HostArray& array, int64_t first, int64_t count) {
  constexpr int64_t samples = 1 << 16;
  const int64_t step = (count / samples) | 1;  // Odd, so that it visits all columns.
  std::vector<double> magnitudes;
  for (int64_t i = first; i < first + count; i += step) {
    const double magnitude = std::abs(array.element(i).to_double());
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

bool are_close(double a, double b, double tolerance, double typical) {
  if (!std::isfinite(a) || !std::isfinite(b)) return std::isnan(a) && std::isnan(b);
  return std::abs(a - b) <= tolerance * (std::abs(a) + typical);
}

Dims position_of(int64_t index, Dims shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const int64_t extent = shape[axis];
    shape[axis] = index % extent;
    index /= extent;
  }
  return shape;
}

}  // namespace

double default_tolerance(std::span<const Argument> arguments) {
  double tolerance = 0;
  for (const Argument& argument : arguments) {
    if (argument.tensor != nullptr && argument.tensor->defined())
      tolerance = std::max(tolerance, tolerance_of(argument.tensor->dtype()));
  }
  return tolerance;
}

std::optional<std::string> disagreement(const HostArray& a, const HostArray& b, double tolerance) {
  if (std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0) return std::nullopt;
  const int64_t count = a.shape().product();
  const int64_t size = size_of(a.dtype());
  const double typical = typical_magnitude(a, 0, count);
  // Rows may differ much in scale, as the first and the last do in causal attention.
  const int64_t columns = a.shape().empty() ? 1 : a.shape().back();
  int64_t measured_row = -1;
  double typical_in_row = 0;
  const auto is_close = [&](int64_t i) {
    const double own = a.element(i).to_double();
    const double other = b.element(i).to_double();
    if (are_close(own, other, tolerance, typical)) return true;
    if (std::exchange(measured_row, i / columns) != i / columns)
      typical_in_row = typical_magnitude(a, measured_row * columns, columns);
    return are_close(own, other, tolerance, typical_in_row);
  };
  int64_t differing = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (std::memcmp(&a.bytes()[i * size], &b.bytes()[i * size], size) == 0) continue;
    if (is_float(a.dtype()) && is_close(i)) continue;
    if (differing++ == 0) first = i;
  }
  if (differing == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ, and the first, at {}, is {} against {}", differing,
                     count, position_of(first, a.shape()), a.element(first), b.element(first));
}

}  // namespace lanewise::autotune
