#pragma once

#include <optional>

#include <lanewise/tiles.h>

#include "ops/attention/kernels.h"

namespace lanewise::ops {

/// A row's softmax statistics. The denominator is `row_sum * exp(row_max)`. A row without keys has
/// a max of -infinity and a sum of 0.
struct SoftmaxStats {
  Val row_max;
  Val row_sum;
};

/// Attention over some of the keys: the statistics, and the accumulator that is relative to their
/// max.
struct Partial {
  SoftmaxStats stats;
  Val acc;
};

/// exp(scale * (score - row_max)). It is 0 for a score of -infinity, even if the max is -infinity
/// too.
Val shifted_exp(const Val& score, const Val& row_max, const Operand& scale = 1.f);

/// The coordinates of an output row, or column tiles of those.
struct OutputRow {
  Val batch;
  Val head;
  Val query;

  /// From the row's number in row-major order.
  static OutputRow numbered(const View& out, const Val& number);

  tiles::Corner corner(const Operand& column) const { return {batch, head, query, column}; }
  View in(const View& view) const { return view[batch][head][query]; }
};

/// Declares "out", "sinks" and "log_sum_exp".
class Output {
 public:
  Output(Kernel& k, const OutputSpec& spec);

  const View& view() const { return out_; }
  /// Adds the sink to the statistics, and gives the factor that normalizes the row's accumulator.
  /// Where `writes` is true, it also stores the log-sum-exp.
  Val finish(const OutputRow& row, const SoftmaxStats& keys, const Val& writes) const;

 private:
  View out_;
  std::optional<View> sinks_;
  std::optional<View> log_sum_exp_;
};

}  // namespace lanewise::ops
