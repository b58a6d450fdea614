#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

/// Each of these moves a box for each lane.
void load_boxes(const Step& step);
void store_boxes(const Step& step);

}  // namespace lanewise::check
