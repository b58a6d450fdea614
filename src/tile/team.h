#pragma once

namespace lanewise::tile {

/// Rejects the kernel unless `team` is a power of two, at most `limit`, that divides the group.
void check_team(int team, int limit);

}  // namespace lanewise::tile
