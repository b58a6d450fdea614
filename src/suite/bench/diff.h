#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "suite/bench/report.h"

namespace lanewise::suite {

enum class Change : uint8_t { same, faster, slower, added, removed };

struct RowDiff {
  std::string name;
  std::optional<double> old_seconds;
  std::optional<double> new_seconds;
  double percent = 0;  ///< By how much the time grew, if the row is in both reports.
  Change change = Change::same;
};

/// Pairs rows by name, in the old report's order with new rows last. A time that moved by no more
/// than `threshold_percent` counts as the same.
std::vector<RowDiff> diff_timings(const Timings& before, const Timings& after,
                                  double threshold_percent);

}  // namespace lanewise::suite
