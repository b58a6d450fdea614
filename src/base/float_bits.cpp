#include "base/float_bits.h"

#include <bit>

namespace lanewise {

double decode_float(DType dtype, uint64_t bits) {
  switch (dtype) {
    case f16: return static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(bits)));
    case bf16: return static_cast<float>(std::bit_cast<BFloat16>(static_cast<uint16_t>(bits)));
    case f32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

uint64_t encode_float(DType dtype, double value) {
  switch (dtype) {
    case f16: return Half(static_cast<float>(value)).bits;
    case bf16: return BFloat16(static_cast<float>(value)).bits;
    case f32: return std::bit_cast<uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<uint64_t>(value);
  }
}

}  // namespace lanewise
