#pragma once

#include <lanewise/ops/rope.h>

#include "ops/pairs.h"

namespace lanewise::ops {

/// The contents of a `RopeTable`, as kernels take them.
struct [[gnu::visibility("hidden")]] Rotation {
  explicit Rotation(const RopeTable& table)
      : turns(table.turns_),
        axes(table.axes_),
        axis_count(table.axis_count_),
        magnitude(table.magnitude_),
        is_interleaved(table.interleaved_) {}

  Tensor turns;  ///< Each frequency in turns per position, as a 0.64 fixed-point number.
  Tensor axes;
  int axis_count;  ///< 0 without sections.
  float magnitude;
  bool is_interleaved;
};

/// The sines and cosines of some pairs, in a kernel.
class Angles {
 public:
  Angles(const Val& positions, const Val& turns, const Val& magnitude);

  Pairs rotate(const Pairs& pairs) const;
  /// The pairs for which `wanted` is false are unchanged.
  Pairs rotate(const Pairs& pairs, const Val& wanted) const;
  /// The same for interleaved pairs.
  Val rotate_adjacent(const Val& elements, const Val& wanted) const;

 private:
  Val radians_;
  Val sine_;
  Val cosine_;
};

}  // namespace lanewise::ops
