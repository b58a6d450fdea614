#pragma once

#include <cstdint>

#include "backends/check/state.h"

namespace lanewise::check {

/// Room for one cluster at a time. `launch_values` must outlive it.
Cluster make_cluster(const Run& run, int shared_bytes, uint64_t* launch_values);

void start_cluster(const Run& run, Cluster& cluster, uint32_t first_group);

enum class Turn : uint8_t { finished, yielded, asleep };

/// Runs the cluster for as long as it can go on by itself, or until it lets others go first.
Turn take_turn(Run& run, Cluster& cluster);

}  // namespace lanewise::check
