#pragma once

#include <cstdint>
#include <vector>

#include <lanewise/base/dtype.h>
#include <lanewise/runtime/tensor.h>

// A model of every dtype that shares no code with the library.

namespace lanewise {

/// An element of any dtype, zero-extended.
using Bits = uint64_t;
/// Holds every element of every dtype exactly.
using Real = long double;

Real value_of(DType dtype, Bits bits);
/// The nearest float of that dtype, and the even one on a tie.
Bits nearest(DType dtype, Real value);
/// The low bits that an integer of that dtype keeps.
Bits wrapped(DType dtype, Bits bits);
/// The distance from a float of about this size to the next.
Real spacing_at(DType dtype, Real value);

/// Whether the bits are the same, or both are NaNs.
bool is_same_number(DType dtype, Bits a, Bits b);

/// Zeros, limits, ties, denormals, NaNs and a few ordinary numbers.
std::vector<Bits> edge_values(DType dtype);

Tensor upload_bits(DType dtype, const std::vector<Bits>& elements,
                   const Device& device = Device::open_default());
std::vector<Bits> download_bits(const Tensor& tensor);

}  // namespace lanewise
