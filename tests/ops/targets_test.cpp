// The kernels that the ops launch in their GPU form are valid on every target, present or not.

#include <algorithm>
#include <atomic>

#include <gtest/gtest.h>

#include <lanewise/codegen/inspect.h>

#include "base/fail.h"
#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"
#include "support/tiers.h"
#include "support/variants.h"

namespace lanewise::suite {
namespace {

struct Recorded {
  KernelDef kernel;
  std::string case_name;
};

bool is_same(const KernelDef& a, const KernelDef& b) {
  const void* family = a.body()->family();
  return family != nullptr && family == b.body()->family() && a.body()->has_same_spec(*b.body());
}

std::vector<KernelDef> kernels_of(const Case& recorded, const Device& device) {
  Commands commands = tuned_commands(device, tuning_for(recorded, {{"simt", 1}}));
  const Outcome outcome = attempt([&] {
    Fixture fixture = Fixture::for_recording(device);
    recorded.prepare(fixture).record(commands);
  });
  EXPECT_NE(outcome.status, Status::failed) << recorded.name() << ": " << outcome.reason;
  return commands.kernels();
}

/// Ops size their tiles by the device that records them, so they are given the tightest limit.
Device cpu_with_least_shared_memory() {
  Target target = Target::named("cpu");
  target.max_shared_bytes = Target::named("metal").max_shared_bytes;
  return for_recording(target);
}

std::vector<Recorded> distinct_kernels() {
  std::vector<Case> cases = cases_to_test();
  std::erase_if(cases, [](const Case& listed) { return matches(listed.name(), "simt=0"); });
  const Device device = cpu_with_least_shared_memory();
  std::vector<Recorded> found;
  for (size_t i = 0; i < cases.size(); i += is_full_run() ? 1 : 29) {
    for (const KernelDef& kernel : kernels_of(cases[i], device)) {
      const auto is_known = [&](const Recorded& known) { return is_same(known.kernel, kernel); };
      if (std::ranges::none_of(found, is_known)) found.push_back({kernel, cases[i].name()});
    }
  }
  return found;
}

Outcome verify(const KernelDef& kernel, const Target& target) {
  return attempt([&] { EXPECT_FALSE(kernel_ir(kernel, target).empty()); });
}

/// An op chooses a kernel by the capabilities of the device that records it, so a kernel that needs
/// one of these would never have been chosen for a target without it.
Target with_every_capability(Target target) {
  target.has_f64 = true;
  target.has_64_bit_atomics = true;
  target.has_ordered_atomics = true;
  target.has_forward_progress = true;
  return target;
}

void expect_accepted(const std::vector<Recorded>& kernels, const Target& target) {
  size_t valid = 0;
  for (const auto& [kernel, case_name] : kernels) {
    if (verify(kernel, target).status == Status::passed) {
      ++valid;
      continue;
    }
    const Outcome outcome = verify(kernel, with_every_capability(target));
    EXPECT_EQ(outcome.status, Status::passed)
        << target.name << ", " << case_name << ": " << outcome.reason;
  }
  fmt::print("{}: {} of {} kernels apply\n", target.name, valid, kernels.size());
  EXPECT_GT(valid, kernels.size() / 2) << target.name;
}

TEST(Targets, AcceptTheKernelsThatTheOpsLaunch) {
  const std::vector<Recorded> kernels = distinct_kernels();
  const std::vector<std::string> names = Target::names();
  std::atomic<size_t> next = 0;
  on_threads(host_cores(), [&](int) {
    for (size_t i = next++; i < names.size(); i = next++)
      expect_accepted(kernels, Target::named(names[i]));
  });
}

}  // namespace
}  // namespace lanewise::suite
