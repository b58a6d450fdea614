#pragma once

#include <vector>

#include <lanewise/ops/weight_format.h>

// The library's own formats.

namespace lanewise::ops {

/// GGUF's blocks of 32.
std::vector<BlockCoding> small_block_codings();
/// GGUF's blocks of 256, whose groups have small integer scales under one float.
std::vector<BlockCoding> k_codings();
std::vector<BlockCoding> affine_codings();
/// MXFP4, FP8, and floats that are not quantized at all.
std::vector<BlockCoding> float_codings();

// Pieces that several of them share.

/// Byte j has weight j in its low half and weight j + 16 in its high one.
Val code_from_halves(const BlockBytes& codes, const Val& i);
/// The reverse, from a vector of 32 u32.
Val halves_from_codes(const Val& codes);

/// Codes of up to 8 bits follow each other from the lowest bit of the first byte on.
Val code_from_stream(const BlockBytes& codes, const Val& i, int bits);
/// The reverse, from a vector of u32.
Val stream_from_codes(const Val& codes, int bits);

}  // namespace lanewise::ops
