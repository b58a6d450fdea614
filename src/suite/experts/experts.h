#pragma once

#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// `route` and `combine_experts`. Those of `expert_linear` are with `linear`.
void add_experts_cases(std::vector<Case>& cases);

}  // namespace lanewise::suite
