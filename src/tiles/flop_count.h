#pragma once

#include <map>
#include <optional>
#include <vector>

#include "dsl/trace.h"

namespace lanewise::tiles_internal {

/// Counts the FLOPs of a kernel's products for the profiler, while it is traced. A partial tile or
/// step counts as a fraction, so a GEMM comes to exactly 2 M N K.
class FlopCount {
 public:
  /// For the innermost loop: its rounds as an f64, in each group or else in all groups along x.
  void note_loop(dsl::Trace& trace, const Val& rounds, bool spans_groups);
  void add_product(dsl::Trace& trace, ir::Shape result, int depth);

  /// Empty unless the host can compute how often each product runs.
  std::vector<ir::HostExpression> terms() const { return is_known_ ? terms_ : decltype(terms_){}; }

 private:
  struct Rounds {
    Val count;
    bool spans_groups;
  };

  std::optional<Val> times_run(dsl::Trace& trace) const;

  std::map<ir::Id, Rounds> loops_;
  std::vector<ir::HostExpression> terms_;
  bool is_known_ = true;
};

}  // namespace lanewise::tiles_internal
