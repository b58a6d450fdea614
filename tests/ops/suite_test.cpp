#include <algorithm>
#include <set>
#include <string>

#include <gtest/gtest.h>

#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"
#include "support/tiers.h"

namespace lanewise::suite {
namespace {

/// The test that runs a case: one for each op, and one for all cases that most machines skip.
std::string test_of(const Case& tested) {
  if (matches(tested.name(), "refuses another device")) return "on_two_devices";
  std::string name = tested.op;
  std::ranges::replace(name, '+', '_');
  return name;
}

std::set<std::string> test_names() {
  std::set<std::string> names;
  for (const Case& tested : cases_to_test()) names.insert(test_of(tested));
  return names;
}

class Suite : public testing::TestWithParam<std::string> {};

TEST_P(Suite, MatchesItsReference) {
  std::vector<Case> cases = cases_to_test();
  std::erase_if(cases, [](const Case& tested) { return test_of(tested) != GetParam(); });
  ASSERT_FALSE(cases.empty());

  std::string skipped;
  run_cases(cases, Device::open_default(), host_cores(),
            [&](const Case& tested, const Outcome& outcome) {
              const std::string line = tested.name() + ": " + outcome.reason + "\n";
              if (outcome.status == Status::failed) ADD_FAILURE() << line;
              if (outcome.status == Status::skipped) skipped += line;
            });
  if (!skipped.empty() && !HasFailure()) GTEST_SKIP() << skipped;
}

INSTANTIATE_TEST_SUITE_P(Ops, Suite, testing::ValuesIn(test_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace lanewise::suite
