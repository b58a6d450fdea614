#pragma once

#include <optional>
#include <vector>

#include <lanewise/dsl/val.h>

// Bitonic networks on items held in registers. A team is a run of consecutive threads in a group of
// fixed size, and each of its members holds the same number of items; both counts are powers of
// two. Every thread of the group must call, and a loop around a call needs a barrier of its own.
//
// A team's sequence lies in one of two ways. *Blocked*: item i of member m is at position
// m * count + i. *Striped*: it is at i * team + m, which suits loads and stores.

namespace [[gnu::visibility("default")]] lanewise {

/// Items compare by their integer key, and then by their rank if they have one.
struct SortItem {
  Val key;
  std::optional<Val> rank;
};

/// Sorts each team's items, which may come in any order, and leaves them blocked.
std::vector<SortItem> bitonic_sort(const std::vector<SortItem>& items, int team,
                                   SourceLocation where = SourceLocation::here());

/// Sorts a striped sequence that rises and then falls, and leaves it striped.
std::vector<SortItem> bitonic_merge(const std::vector<SortItem>& items, int team,
                                    SourceLocation where = SourceLocation::here());

/// Moves a blocked sequence of scalars to striped, by way of shared memory.
std::vector<Val> blocked_to_striped(const std::vector<Val>& values, int team,
                                    SourceLocation where = SourceLocation::here());

// The same networks on the integers of one thread's vector, as a CPU wants them. `lanes` of them
// make a SIMD register. It and the width are powers of two, with at least two registers.

Val bitonic_sort_vector(const Val& keys, int lanes, SourceLocation where = SourceLocation::here());
/// For keys that rise and then fall.
Val bitonic_merge_vector(const Val& keys, int lanes, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
