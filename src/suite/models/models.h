#pragma once

#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// Whole models with random weights, timed on the host through `Context`. They have no `prepare`,
/// so `all_cases` lacks them.
std::vector<Case> model_speed_rows();

}  // namespace lanewise::suite
