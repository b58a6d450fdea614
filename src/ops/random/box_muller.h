#pragma once

#include <lanewise/dsl/val.h>

namespace lanewise::ops {

struct NormalPair {
  Val first;
  Val second;
};

/// r cos(t) and r sin(t) in f32, from two random u32 words a and b: r = sqrt(-2 ln((a + 1/2) /
/// 2^32)) and t = 2 pi (b >> 8) / 2^24.
NormalPair box_muller(const Val& radius_word, const Val& angle_word);

}  // namespace lanewise::ops
