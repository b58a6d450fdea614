#pragma once

#include <lanewise/tile/fold.h>

// Prefixes, combined in a fixed order.

namespace [[gnu::visibility("default")]] lanewise {

/// Element i combines the vector's elements up to and with i.
Val vector_scan(const Val& vector, const Fold& fold, SourceLocation where = SourceLocation::here());

struct Prefix {
  Val before;  ///< Of the threads before this one: the identity in the first.
  Val total;   ///< Of all of them.
};

/// Over each `team` consecutive lanes, where `team` is a power of two up to 32. The group's size
/// must be a multiple of it, or of 32 if the launch chooses, and all the lanes of the subgroup must
/// call. Each element of a vector is scanned by itself.
Prefix team_scan(const Val& value, const Fold& fold, int team,
                 SourceLocation where = SourceLocation::here());

/// Over a group of whole subgroups, or of one thread. Above 32 threads it contains one barrier, and
/// a loop around it needs another.
Prefix group_scan(const Val& value, const Fold& fold,
                  SourceLocation where = SourceLocation::here());

}  // namespace lanewise
