#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "autotune/sandbox.h"

namespace lanewise::autotune {

/// Records the launch of the contender at a position, on the sandbox's arguments.
using RecordLaunch = std::function<void(Commands&, size_t)>;

/// Submits the list, waits, and returns the time of its last command. Profilers do not see it.
double run_unprofiled(Commands& commands);

/// The median time of each of `count` launches, of which there are at least two.
///
/// The launches take turns, so that a change of clock speed or a busy neighbour affects all alike.
/// Each starts from the sandbox's first contents, and on a GPU with its inputs evicted from L2.
std::vector<double> time_in_turns(const Device& device, const Sandbox& sandbox, size_t count,
                                  const RecordLaunch& record);

}  // namespace lanewise::autotune
