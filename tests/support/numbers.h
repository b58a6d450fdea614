#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include <lanewise/base/dtype.h>
#include <lanewise/runtime/tensor.h>

// A model of every dtype that shares no code with the library.

namespace lanewise {

/// An element of any dtype, zero-extended.
using Bits = uint64_t;
/// Holds every float exactly. On Apple silicon it is only a double, and rounds a 64-bit integer.
using Real = long double;
/// Holds every integer exactly.
__extension__ using Whole = __int128;

Real value_of(DType dtype, Bits bits);
/// For a dtype that is not a float.
Whole whole_of(DType dtype, Bits bits);
/// Exact for every dtype.
std::partial_ordering compare(DType dtype, Bits a, Bits b);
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

/// Those of the dtypes that the default device has.
std::vector<DType> device_dtypes(std::vector<DType> dtypes = {all_dtypes.begin(),
                                                              all_dtypes.end()});

Tensor upload_bits(DType dtype, const std::vector<Bits>& elements,
                   const Device& device = Device::open_default());
std::vector<Bits> download_bits(const Tensor& tensor);

}  // namespace lanewise
