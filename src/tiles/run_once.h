#pragma once

#include "tiles/distribution.h"
#include "tiles/replay.h"

namespace lanewise::tiles_internal {

/// Runs a node for which `Divergence::runs_once` is true in the group's first thread, and gives an
/// atomic's result to all threads.
void run_once(Replay& replay, CrewBarrier& barrier, Id id);

}  // namespace lanewise::tiles_internal
