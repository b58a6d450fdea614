#pragma once

#include <deque>
#include <optional>

#include "ops/gemm/epilogue.h"

namespace lanewise::ops::gemm {

class NormPrologue;

/// The N of mma.sync, which is the number of tokens that one MMA takes.
inline constexpr int block_tokens = 8;

/// The output tile of a small-batch kernel on mma.sync, which computes out^T = W x^T. Each subgroup
/// accumulates the whole tile over its own part of K, so they synchronize only once, at the end.
///
/// A lane holds fragment rows r and r + 8. They are the weight rows 2r and 2r + 1 of a strip of 16,
/// which puts each pair of output columns in one lane.
struct SubgroupSplitK {
  /// Where the tile lies in the result.
  struct Origin {
    Val row;
    Val column;
    Val tokens;  ///< How many of its rows exist.
  };

  /// A lane's sums of x^2 for a fused RMSNorm: for each block, that of the token `lane / 4`.
  struct Squares {
    const NormPrologue& norm;
    const std::deque<Var>& of_blocks;
  };

  int blocks = 1;  ///< Blocks of 8 tokens.
  int strips = 1;  ///< Strips of 16 weight rows.
  int subgroups = 1;

  int tokens() const { return blocks * block_tokens; }
  int columns() const { return strips * 16; }

  /// The first of the lane's two weight rows in a strip, counted from the tile's first.
  static Val weight_row(int strip);
  /// An accumulator of four f32 for each MMA, at index `strip * blocks + block`.
  std::deque<Var> zeros() const;
  /// Adds up the subgroups' accumulators in a fixed order, and runs the epilogue.
  void finish(const GemmEpilogue& epilogue, const Origin& origin, const std::deque<Var>& acc,
              const std::optional<Squares>& squares = {}) const;

  bool operator==(const SubgroupSplitK&) const = default;
};

}  // namespace lanewise::ops::gemm
