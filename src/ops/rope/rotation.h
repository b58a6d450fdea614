#pragma once

#include <lanewise/ops/rope.h>

#include "ops/pairs.h"

namespace lanewise::ops {

/// What a kernel takes of a `RopeTable`.
struct [[gnu::visibility("hidden")]] Rotation {
  explicit Rotation(const RopeTable& table)
      : turns(table.turns_),
        axes(table.axes_),
        axis_count(table.axis_count_),
        magnitude(table.magnitude_),
        is_interleaved(table.interleaved_) {}

  Tensor turns;  ///< Each frequency as a fraction of a turn, in units of 2^-64.
  Tensor axes;
  int axis_count;  ///< 0 without sections.
  float magnitude;
  bool is_interleaved;
};

/// Those of some pairs, in a kernel.
class Angles {
 public:
  Angles(const Val& positions, const Val& turns, const Val& magnitude);

  Pairs rotate(const Pairs& pairs) const;
  /// For pairs that are adjacent elements. Those that are not `wanted` stay as they are.
  Val rotate_adjacent(const Val& elements, const Val& wanted) const;

 private:
  Val radians_;
  Val sine_;
  Val cosine_;
};

}  // namespace lanewise::ops
