#pragma once

#include <vector>

#include "suite/suite.h"
#include "support/kernels.h"

namespace lanewise::suite {

inline std::vector<Case> cases_to_test() {
  return is_full_run() ? select_cases({Tier::standard, Tier::full})
                       : select_cases({Tier::standard});
}

}  // namespace lanewise::suite
