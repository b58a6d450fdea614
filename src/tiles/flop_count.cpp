#include "tiles/flop_count.h"

#include <algorithm>

#include <lanewise/dsl.h>

#include "ir/requirement.h"

namespace lanewise::tiles_internal {

void FlopCount::note_loop(dsl::Trace& trace, const Val& rounds, bool spans_groups) {
  loops_.emplace(trace.builder().open_nodes().back(), Rounds{rounds, spans_groups});
}

std::optional<Val> FlopCount::times_run(dsl::Trace& trace) const {
  if (std::ranges::count(trace.builder().function().nodes, ir::Op::return_if, &ir::Node::op) > 0)
    return std::nullopt;
  std::vector<Val> times{cast(group_count(1), f64) * cast(group_count(2), f64)};
  bool spans_groups = false;
  for (const ir::Id owner : trace.builder().open_nodes()) {
    const auto loop = loops_.find(owner);
    if (loop == loops_.end()) return std::nullopt;
    times.push_back(times.back() * loop->second.count);
    spans_groups |= loop->second.spans_groups;
  }
  return spans_groups ? times.back() : times.back() * cast(group_count(0), f64);
}

void FlopCount::add_product(dsl::Trace& trace, ir::Shape result, int depth) {
  const std::optional<Val> times = is_known_ ? times_run(trace) : std::nullopt;
  std::optional<ir::HostExpression> term;
  if (times)
    term = ir::extract_count(trace.builder().function(),
                             trace.unwrap(*times * (2.0 * result.rows * result.columns * depth)));
  is_known_ = term.has_value();
  if (term) terms_.push_back(std::move(*term));
}

}  // namespace lanewise::tiles_internal
