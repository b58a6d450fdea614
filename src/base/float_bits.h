#pragma once

#include <cstdint>

#include <lanewise/base/dtype.h>

namespace lanewise {

/// The exact value of an element of a float type.
double decode_float(DType dtype, uint64_t bits);

/// `value` rounded to a float type. As in kernels, f16 and bf16 are reached by way of f32.
uint64_t encode_float(DType dtype, double value);

}  // namespace lanewise
