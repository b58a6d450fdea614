#pragma once

#include <cstdint>
#include <span>

#include "backends/check/state.h"

namespace lanewise::check {

/// Room for one group at a time. `launch_values` must outlive it.
Group make_group(const Run& run, int shared_bytes, uint64_t* launch_values);

void start_group(const Run& run, Group& group, uint32_t id);

/// Runs the group for as long as it can go on by itself, or until it lets others go first.
void advance_group(Run& run, Group& group);

/// Whether all of these subgroups wait for each other at one instruction, which has this op.
bool meet_at(const Run& run, std::span<const Subgroup> subgroups, ir::Op op);
/// Lets them go on from there.
void leave_meeting(std::span<Subgroup> subgroups);

/// Wakes the sleeping strands if anything at all has changed since, and says whether it did.
bool wake_on_any_change(Run& run, Group& group);

}  // namespace lanewise::check
