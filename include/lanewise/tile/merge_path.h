#pragma once

#include <functional>

#include <lanewise/dsl/val.h>

namespace [[gnu::visibility("default")]] lanewise {

/// Whether element `i` of the first run goes before element `j` of the second. The indices are in
/// bounds only where `valid` holds.
using GoesFirst = std::function<Val(const Val& i, const Val& j, const Val& valid)>;

/// How many of the first `taken` outputs of a merge come from the first run.
///
/// Each `team` consecutive lanes, a power of two up to 32, search together with the same arguments:
/// more of them need fewer rounds, but read more. With a team above 1, all the lanes of the
/// subgroup must call. The result is in range even if the runs are not sorted.
Val merge_path(const Val& taken, const Val& first_count, const Val& second_count, int team,
               const GoesFirst& goes_first, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
