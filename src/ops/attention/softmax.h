#pragma once

#include "ops/attention/output.h"

namespace lanewise::ops {

/// A `Partial` of tiles that changes in a loop. It starts as attention over no keys.
struct RunningPartial {
  explicit RunningPartial(tiles::Shape shape);

  Partial get() const { return {{row_max, row_sum}, acc}; }
  void set(const Partial& partial);

  Var row_max;
  Var row_sum;
  Var acc;
};

/// The online softmax, for rows whose scores arrive a tile at a time. Probabilities are relative to
/// the running row max, so when that grows, the row sum and the accumulator are rescaled by exp(old
/// max - new max).
class OnlineSoftmax {
 public:
  /// `scale` is a positive factor that has not been applied to the scores yet.
  OnlineSoftmax(const AttentionSpec& spec, const Val& scale);

  /// Adds a tile of keys. It turns the scores into unnormalized probabilities, in place.
  void add(Var& scores, const Val& values);
  Partial result() const;
  void restart();

 private:
  Val scale_;
  DType factor_dtype_;  // That in which the matrix unit takes the probabilities.
  /// Once a row has seen many keys, its max seldom grows, and the rescale factor is 1. Skipping the
  /// multiplication then pays in a prefill by WGMMA, which runs at the power limit.
  bool skips_rescaling_;
  RunningPartial so_far_;
};

}  // namespace lanewise::ops
