// The library's ops through the real host code and the emitted source.

#include <fmt/format.h>

#include "metal/on_metal.h"
#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"
#include "support/tiers.h"
#include "support/variants.h"

namespace lanewise::suite {
namespace {

void expect_to_pass(const std::vector<Case>& cases, const Device& device) {
  ASSERT_FALSE(cases.empty());
  run_cases(cases, device, host_cores(), [](const Case& tested, const Outcome& outcome) {
    EXPECT_NE(outcome.status, Status::failed) << tested.name() << ": " << outcome.reason;
  });
  device.synchronize();
  fmt::print("{} cases\n", cases.size());
}

using MetalSuite = OnStandIn;

TEST_F(MetalSuite, PassesTheBaseline) {
  expect_to_pass(select_cases({Tier::standard}, "baseline"), fresh_device());
}

TEST_F(MetalSuite, PassesACaseOfEachVariant) {
  std::vector<Case> cases = cases_to_test();
  // The forms for one wide thread take long to compile, and no op picks them on a GPU.
  std::erase_if(cases, [](const Case& listed) { return matches(listed.name(), "simt=0"); });
  cases =
      cover_variants(std::move(cases), Target::named("metal"), {.is_sample = !is_full_run()}).cases;
  forgive_leaks();  // A case that wants a second device has opened metal for good.
  expect_to_pass(cases, fresh_device());
}

}  // namespace
}  // namespace lanewise::suite
