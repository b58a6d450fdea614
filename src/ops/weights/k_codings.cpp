#include <lanewise/dsl.h>

#include "ops/weights/codings.h"

namespace lanewise::ops {
namespace {

/// Field `i` of those that lie in stripes from byte `start` on: `stripe` bytes hold a field each in
/// their lowest `bits`, then the next ones above those, and so on.
Val striped(const BlockBytes& bytes, int start, int stripe, int bits, const Val& i) {
  const Val at = cast(i, u32);
  const int layers = 8 / bits;
  const Val byte = bytes[start + at / (stripe * layers) * stripe + at % stripe];
  return (byte >> (at / stripe % layers * bits)) & ((1 << bits) - 1);
}

Val as_float(const Val& small) { return cast(cast(small, i32), f32); }

/// A byte for each group, with its scale below its minimum, and then an f16 for each of the two.
Scaling q2_k_scaling(const BlockBytes& header, const Val& group) {
  const Val both = header[group];
  return {header.number(f16, 16) * as_float(both & 15),
          -(header.number(f16, 18) * as_float(both >> 4))};
}

Scaling q3_k_scaling(const BlockBytes& header, const Val& group) {
  const Val scale = striped(header, 0, 8, 4, group) | (striped(header, 8, 4, 2, group) << 4);
  return {header.number(f16, 12) * (as_float(scale) - 32)};
}

/// Two f16, and then six bits for each scale and each minimum. Those of the first four groups are
/// whole. The others have their low four bits in the last word, and their top two above the first.
Scaling q4_k_scaling(const BlockBytes& header, const Val& group) {
  const Val lane = group & 3;
  const Val lows = header[12 + lane];
  const auto six_bits = [&](const Val& byte, const Val& low) {
    return as_float(select(group < 4, byte & 63, low | ((byte >> 2) & 48)));
  };
  const Val scale = header.number(f16, 0) * six_bits(header[4 + lane], lows & 15);
  return {scale, -(header.number(f16, 2) * six_bits(header[8 + lane], lows >> 4))};
}

Scaling q6_k_scaling(const BlockBytes& header, const Val& group) {
  return {header.number(f16, 16) * as_float(cast(header[group], i8))};
}

Val q2_k_code(const BlockBytes& codes, const Val& i) { return striped(codes, 0, 32, 2, i); }
Val q4_k_code(const BlockBytes& codes, const Val& i) { return striped(codes, 0, 32, 4, i); }

Val q3_k_code(const BlockBytes& codes, const Val& i) {
  return striped(codes, 32, 32, 2, i) | (striped(codes, 0, 32, 1, i) << 2);
}

Val q5_k_code(const BlockBytes& codes, const Val& i) {
  return striped(codes, 32, 32, 4, i) | (striped(codes, 0, 32, 1, i) << 4);
}

Val q6_k_code(const BlockBytes& codes, const Val& i) {
  return striped(codes, 0, 64, 4, i) | (striped(codes, 128, 32, 2, i) << 4);
}

}  // namespace

std::vector<BlockCoding> k_codings() {
  // The name, block, group and bits; the part; where the codes start; their functions; the zero.
  return {{"q2_k", 256, 16, 2, {{u8, 84}}, 16, q2_k_code, q2_k_scaling, 0},
          {"q3_k", 256, 16, 3, {{u8, 110}}, 0, q3_k_code, q3_k_scaling, 4},
          {"q4_k", 256, 32, 4, {{u8, 144}}, 16, q4_k_code, q4_k_scaling, 0},
          {"q5_k", 256, 32, 5, {{u8, 176}}, 16, q5_k_code, q4_k_scaling, 0},
          {"q6_k", 256, 16, 6, {{u8, 210}}, 0, q6_k_code, q6_k_scaling, 32}};
}

}  // namespace lanewise::ops
