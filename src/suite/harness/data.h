#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "suite/harness/array.h"

namespace lanewise::suite {

/// The contents of an input: a pure function of the index, for any dtype and size.
struct Data {
  std::string name;
  std::function<uint64_t(DType dtype, int64_t index, int64_t size)> bits;

  Array generate(DType dtype, const Dims& shape) const;
};

/// Mixes the bits of `value` so that nearby inputs give unrelated outputs.
uint64_t scramble(uint64_t value);

namespace data {

/// Floats between -1 and 1, and integers over their whole range.
Data random();
/// Floats between -`bound` and `bound`. Inputs of one size differ if their seeds do.
Data seeded(uint64_t seed, double bound = 1);
/// -2, -1, 1 and 2, whose products f32 sums exactly, in any order.
Data small_integers(uint64_t seed);
/// Like `random`, but made by the device, which is quicker for gigabytes. It has no `bits`.
Data device_random();
/// Any bit pattern, so NaNs with payloads and denormals too.
Data any_bits();
/// Five distinct values, hence many ties.
Data few_values();
/// The ends of the range, infinities, denormals, ones and both zeros.
Data extremes();
/// `extremes`, and NaNs of both signs with several payloads.
Data nans();
/// Only +0 and -0.
Data zeros();
/// Every element is the least, or the greatest, number of its dtype: what a kernel would pad with.
Data lowest();
Data highest();
Data ascending();
Data descending();

/// Small random values, with `value` at each of `indices`. A negative index counts from the end.
Data planted(Scalar value, const std::vector<int64_t>& indices);
Data formula(std::string name, const std::function<Scalar(int64_t index)>& value);
Data listed(const std::vector<Scalar>& values);

/// The patterns that strain an ordering.
std::vector<Data> hard_to_order();

}  // namespace data
}  // namespace lanewise::suite
