#include "suite/harness/tolerance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "suite/harness/fixture.h"
#include "suite/harness/parallel.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

Dims coordinates_of(int64_t index, const Dims& shape) {
  Dims coordinates = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

}  // namespace

double rounding_error(DType dtype, double value) {
  const int least_exponent = dtype == f16 ? -14 : -126;
  return std::ldexp(0.5, std::max(std::ilogb(value), least_exponent) - fraction_bits(dtype));
}

double summing_error(int64_t terms) { return (std::sqrt(terms) + 4) * 0x1p-23; }

void expect_near(std::string_view what, const Array& actual, int64_t index,
                 const Estimate& expected) {
  const double found = actual.number(index);
  if (found == expected.value) return;
  const double largest = std::abs(expected.value) + expected.error;
  const double allowed =
      std::isfinite(largest) ? expected.error + rounding_error(actual.dtype(), largest) : 0;
  if (std::abs(found - expected.value) <= allowed) return;
  mismatch("element {} of the {} is {:.9g}, but should be within {:.2g} of {:.9g}",
           coordinates_of(index, actual.shape()), what, found, allowed, expected.value);
}

void expect_near_or_nan(std::string_view what, const Array& actual, int64_t index,
                        const Estimate& expected) {
  if (!std::isnan(expected.value) || !std::isnan(actual.number(index)))
    expect_near(what, actual, index, expected);
}

bool is_poison(const Array& actual, int64_t index) {
  const uint64_t in_each_byte = all_ones(actual.dtype()) / 0xff;
  const uint64_t bits = actual[index];
  return bits == in_each_byte * static_cast<uint64_t>(positive_poison) ||
         bits == in_each_byte * static_cast<uint64_t>(negative_poison);
}

void expect_written(std::string_view what, const Array& actual, int64_t begin, int64_t end) {
  in_parallel(end - begin, [&](int64_t first, int64_t stop) {
    for (int64_t index = begin + first; index < begin + stop; ++index) {
      if (!is_poison(actual, index)) continue;
      mismatch("element {} of the {} was not written", coordinates_of(index, actual.shape()), what);
    }
  });
}

std::vector<int64_t> sample_of(int64_t count, int64_t wanted, uint64_t seed) {
  if (count <= std::max<int64_t>(wanted, 2)) {
    std::vector<int64_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::vector<int64_t> sample{0};
  for (int64_t stretch = 0; stretch < wanted; ++stretch) {
    const int64_t start = count * stretch / wanted;
    const int64_t length = count * (stretch + 1) / wanted - start;
    sample.push_back(start + static_cast<int64_t>(scramble(scramble(seed) + stretch) % length));
  }
  sample.push_back(count - 1);
  return sample;
}

void check_lines(const Array& actual, int64_t count, const std::function<void(int64_t)>& check) {
  constexpr int64_t most_elements = 1 << 22;
  if (actual.size() == 0) return;
  const int64_t length = actual.size() / count;
  const std::vector<int64_t> lines = sample_of(count, most_elements / length, length);
  if (actual.size() > most_elements) expect_written("result", actual, 0, actual.size());
  const auto check_some = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) check(lines[i]);
  };
  in_parallel(std::ssize(lines), check_some, length);
}

}  // namespace lanewise::suite
