#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "suite/harness/array.h"

// Checks of results that depend on the order of a sum.

namespace lanewise::suite {

/// An exact value, and how far from it a kernel's f32 may be before the last rounding.
struct Estimate {
  double value = 0;
  double error = 0;
};

/// Half the distance between the numbers of a float type that surround `value`.
double rounding_error(DType dtype, double value);

/// The error of a sum in f32 of `terms` terms, as a share of the sum of their magnitudes. The worst
/// case grows with `terms`, and would hide a lost term; errors that vary in sign grow with its
/// root. The unit is a whole last place, as tensor cores truncate.
double summing_error(int64_t terms);

/// The same for a sum in levels, whose chains of additions stop growing with the terms.
inline double parted_summing_error(int64_t terms) {
  return summing_error(std::min<int64_t>(terms, 4096));
}

/// Throws a `Mismatch` unless the element is what some f32 within the estimate rounds to.
void expect_near(std::string_view what, const Array& actual, int64_t index,
                 const Estimate& expected);

/// Likewise, but an expected NaN is met by any NaN.
void expect_near_or_nan(std::string_view what, const Array& actual, int64_t index,
                        const Estimate& expected);

/// Whether an element still holds what the fixture put there.
bool is_poison(const Array& actual, int64_t index);

/// Throws a `Mismatch` if an element from `begin` up to `end` is poison.
void expect_written(std::string_view what, const Array& actual, int64_t begin, int64_t end);

/// All the numbers below `count` if they are at most `wanted`. Otherwise the first, the last, and a
/// seeded one from each of `wanted` equal stretches.
std::vector<int64_t> sample_of(int64_t count, int64_t wanted, uint64_t seed);

/// Calls `check` for each of `count` lines of `actual`. If it is large, only for a sample, and
/// every element must have been written.
void check_lines(const Array& actual, int64_t count, const std::function<void(int64_t)>& check);

}  // namespace lanewise::suite
