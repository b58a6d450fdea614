#pragma once

#include <string>
#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// Every combination of settings such as "sort.block=1024,2048", the last one varying fastest. No
/// settings give one empty tuning. Throws `invalid_argument` on other text, or on a repetition.
std::vector<Tuning> parse_sweep(const std::vector<std::string>& settings);

}  // namespace lanewise::suite
