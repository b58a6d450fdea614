#pragma once

namespace lanewise::check {

/// An order in which to run a launch's threads.
struct Schedule {
  /// Whether the highest groups, subgroups and lanes go first.
  bool is_reversed = false;
  /// Whether several groups run at once, and a thread lets the others go before an atomic write.
  bool interleaves = false;
};

}  // namespace lanewise::check
