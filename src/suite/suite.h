#pragma once

#include <string_view>
#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// Every case of every op, for tests and benchmarks alike.
std::vector<Case> all_cases();

/// The cases of these tiers whose names match `filter`.
std::vector<Case> select_cases(const std::vector<Tier>& tiers, std::string_view filter = "");

}  // namespace lanewise::suite
