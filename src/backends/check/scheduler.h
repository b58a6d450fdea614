#pragma once

#include <cstdint>

#include "backends/check/state.h"

namespace lanewise::check {

/// Runs all the groups by the run's schedule. `shared_bytes` is a group's, with the dynamic array.
void run_grid(Run& run, int shared_bytes, uint64_t* launch_values);

}  // namespace lanewise::check
