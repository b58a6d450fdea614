#pragma once

#include <optional>

#include "ops/attention/shares.h"
#include "ops/attention/softmax.h"

namespace lanewise::ops {

/// Where a query block's results go. With split-KV, they are "partials" and "stats" for the merge
/// kernel: one for each split, or for each segment. So are those of a piece that is not whole.
/// Otherwise they are normalized and stored.
class BlockResults {
 public:
  BlockResults(Kernel& k, const AttentionSpec& spec, const OutputRow& rows, const Val& column,
               const std::optional<KvPiece>& piece);

  void add_segment(const Partial& segment);
  /// With segments it ignores `whole`, since all of the keys have been added by then.
  void finish(const Partial& whole) const;

 private:
  /// The partials of each split.
  Val room() const;
  Val writes_stats() const;
  void store(const Partial& whole) const;
  void store_partial(const Val& number, const Partial& partial) const;
  void store_stats(const Val& number, const SoftmaxStats& stats) const;

  const AttentionSpec& spec_;
  OutputRow rows_;
  OutputRow partial_rows_;
  std::optional<KvPiece> piece_;
  Val column_;
  std::optional<Output> output_;
  std::optional<RunningPartial> segments_;
  std::optional<View> partials_;
  std::optional<View> stats_;
  Var stored_ = Val(0);
};

}  // namespace lanewise::ops
