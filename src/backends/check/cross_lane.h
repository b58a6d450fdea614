#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

/// Executes a shuffle, a vote or a reduction, for which all of the subgroup's lanes are there.
void cross_lanes(const Step& step);

}  // namespace lanewise::check
