#pragma once

#include <vector>

#include "base/environment.h"
#include "suite/suite.h"

namespace lanewise::suite {

inline bool is_full_run() { return environment("LANEWISE_TEST_FULL") == "1"; }

inline std::vector<Case> cases_to_test() {
  return is_full_run() ? select_cases({Tier::standard, Tier::full})
                       : select_cases({Tier::standard});
}

}  // namespace lanewise::suite
