#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

/// Runs a subgroup until none of its strands is ready.
void interpret(Run& run, Group& group, Subgroup& subgroup);

}  // namespace lanewise::check
