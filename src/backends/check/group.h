#pragma once

#include <cstdint>
#include <memory>

#include "backends/check/state.h"

namespace lanewise::check {

/// Room for one group at a time. `launch_values` must outlive it.
std::unique_ptr<Group> make_group(const Run& run, int shared_bytes, uint64_t* launch_values);

void start_group(const Run& run, Group& group, uint32_t id);

enum class Turn : uint8_t { finished, yielded, asleep };

/// Runs the group for as long as it can go on by itself, or until it lets others go first.
Turn take_turn(Run& run, Group& group);

/// Wakes the sleeping strands if anything at all has changed since, and says whether it did.
bool wake_on_any_change(Run& run, Group& group);

}  // namespace lanewise::check
