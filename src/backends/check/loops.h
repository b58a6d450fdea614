#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

void enter_loop(const Step& step);

/// The lanes whose counter has not reached the stop of their range.
Lanes lanes_in_range(const Step& step);

/// Ends a round of a loop, and says how its lanes go on: at once, after others have had a turn, or
/// only when memory has changed.
Strand::State end_round(const Step& step);

}  // namespace lanewise::check
