#include "suite/bench/diff.h"

#include <algorithm>

namespace lanewise::suite {
namespace {

std::optional<double> seconds_in(const Timings& timings, const std::string& name) {
  const auto row = std::ranges::find(timings.rows, name, &Timings::Row::name);
  return row == timings.rows.end() ? std::nullopt : std::optional(row->seconds);
}

RowDiff diff_row(const Timings::Row& old_row, const Timings& after, double threshold_percent) {
  RowDiff diff{old_row.name, old_row.seconds, seconds_in(after, old_row.name)};
  if (!diff.new_seconds) {
    diff.change = Change::removed;
    return diff;
  }
  diff.percent = 100 * (*diff.new_seconds - old_row.seconds) / old_row.seconds;
  if (diff.percent > threshold_percent) diff.change = Change::slower;
  if (diff.percent < -threshold_percent) diff.change = Change::faster;
  return diff;
}

}  // namespace

std::vector<RowDiff> diff_timings(const Timings& before, const Timings& after,
                                  double threshold_percent) {
  std::vector<RowDiff> diffs;
  for (const Timings::Row& row : before.rows) {
    diffs.push_back(diff_row(row, after, threshold_percent));
  }
  for (const Timings::Row& row : after.rows) {
    if (seconds_in(before, row.name)) continue;
    diffs.push_back({.name = row.name, .new_seconds = row.seconds, .change = Change::added});
  }
  return diffs;
}

}  // namespace lanewise::suite
