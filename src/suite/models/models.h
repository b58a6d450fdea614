#pragma once

#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// Benchmarks of whole models with random weights, timed on the host through `Context`. They have
/// no `prepare`, so they are not in `all_cases`.
std::vector<Case> model_speed_rows();
/// Those of them that time the engine.
void add_serving_rows(std::vector<Case>& cases);

}  // namespace lanewise::suite
