#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/dsl/control.h>
#include <lanewise/dsl/view.h>

#include "ops/attention/coordinates.h"
#include "ops/attention/kernels.h"

namespace lanewise::ops {

/// Checks of the lengths and offsets that a kernel reads. It reads those before it waits for the
/// previous launch (PDL), which hides their latency, but may report a fault only after that.
class InputChecks {
 public:
  void expect(const Val& holds, std::string problem, std::vector<Val> values);
  void report() const;

 private:
  std::vector<Block> assertions_;
};

/// The rows of q or k that each sequence has. With varlen it declares "`what`_starts" and
/// "longest_`what`".
class SequenceRows {
 public:
  SequenceRows(Kernel& k, std::string what, bool is_varlen, const View& view);

  /// Offsets that are out of range give an empty range.
  Interval of(const Val& sequence, InputChecks& checks) const;
  /// With varlen: where a sequence starts, clamped to the view. The number of sequences gives the
  /// end of the last.
  Val start_of(const Val& sequence) const;

 private:
  std::string what_;
  Val rows_;
  std::optional<View> starts_;
  Val longest_;
};

/// Declares "q", "k", "v", and the tables that say where the sequences lie in those.
struct AttentionInputs {
  AttentionInputs(Kernel& kernel, const AttentionForm& form);

  Val kv_heads() const;

  View q;
  View k;
  View v;
  std::optional<View> lengths;
  std::optional<View> pages;
  SequenceRows query_rows;
  SequenceRows key_rows;
};

/// Whether a row of varlen queries belongs to no sequence. It declares "queries_starts".
Val is_outside_packed_queries(Kernel& k, const Val& row);

}  // namespace lanewise::ops
