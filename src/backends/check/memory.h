#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

/// Executes a load or a store.
void move_values(const Step& step);

/// Executes an atomic, one lane after the other.
void access_atomically(const Step& step);

/// Whether an atomic would change memory in any of its lanes.
bool would_change_memory(const Step& step);

}  // namespace lanewise::check
