#pragma once

#include <vector>

#include <lanewise/ops/weight_format.h>

// The layout of `PackedWeights`, which serves SIMD vectors, threads and matrix units alike.
//
// A *strip* is 16 rows, whose words take turns in memory, so that a vector's elements are rows.
// Along a row, a *unit* of 32 weights takes as many words as a code has bits. A unit has four
// *shares*: share c is the columns 2c and 2c + 1 of each eight, which is what one lane of a matrix
// unit holds. Each half of a share is a *quad*, whose codes are the same bits of the four bytes of
// a word, so a shift and a mask make them an operand of `dot4`.
//
// A block's header stays as it was stored. Its words take turns in the same way.

namespace lanewise::ops {

inline constexpr int strip_rows = 16;
inline constexpr int unit_size = 32;
inline constexpr int unit_shares = 4;
inline constexpr int share_size = unit_size / unit_shares;

/// The column within its unit of one of a share's weights.
constexpr int column_of(int share, int weight) { return weight / 2 * 8 + 2 * share + weight % 2; }

/// A code of up to 8 bits is cut into planes whose widths are powers of two.
struct Plane {
  int bits;
  int lowest_bit;  ///< In the code. The plane's words come after as many of the unit's.

  /// For quad `half` of a share, the unit's word and the shift within each of its bytes.
  template <class Share>
  Share word(const Share& share, int half) const {
    return bits == 8 ? 2 * share + half : lowest_bit + share / (4 / bits);
  }
  template <class Share>
  Share shift(const Share& share, int half) const {
    return bits == 8 ? share * 0 : (share % (4 / bits) * 2 + half) * bits;
  }
};

inline std::vector<Plane> planes_of(int code_bits) {
  std::vector<Plane> planes;
  for (int bits = 8, done = 0; bits > 0; bits /= 2) {
    if ((code_bits & bits) == 0) continue;
    planes.push_back({bits, done});
    done += bits;
  }
  return planes;
}

/// A header is cut into the widest words that divide it.
struct HeaderLayout {
  explicit HeaderLayout(const BlockCoding& coding)
      : bytes(coding.block_bytes() - coding.code_bytes()),
        word(bytes % 4 == 0 ? u32 : unsigned_of_size(2 - bytes % 2)) {}

  int words() const { return bytes / size_of(word); }

  int bytes;
  DType word;
};

}  // namespace lanewise::ops
