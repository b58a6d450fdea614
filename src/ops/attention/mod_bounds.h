#pragma once

#include "ops/attention/mod.h"

namespace lanewise::ops {

/// A rectangle of the scores of one sequence. No range is empty.
struct ScoreRegion {
  Val sequence;
  Interval heads;
  Interval queries;
  Interval keys;
};

/// What a mask may do somewhere in a region. Each is true unless the opposite is certain.
struct MaskVerdict {
  Val may_show;
  Val may_hide;
};

/// Runs a `mask_mod` in interval arithmetic, which takes a few instructions for a whole tile. That
/// settles most tiles of a mask made from comparisons of indices, such as a causal or a banded one.
/// Nothing is known of floats, or of arrays' elements that differ within the region.
MaskVerdict judge_region(const Mod& mask, const ScoreRegion& region);

}  // namespace lanewise::ops
