#pragma once

#include <lanewise/dsl/val.h>

namespace lanewise::tile {

/// Rejects the kernel unless `team` is a power of two, at most `limit`, that divides its group.
/// With a limit of a subgroup, the launch may choose a size of whole subgroups.
void check_team(int team, int limit);

/// The most subgroups that the group can have. It requires that all of them are whole.
int most_whole_subgroups();

/// Gives lane i of every subgroup the value of subgroup i, or `otherwise` if there is none. The
/// subgroups must be whole. It contains one barrier.
Val gather_subgroups(const Val& value, const Val& otherwise);

}  // namespace lanewise::tile
