// The library's kernels under the check device. The suite's cases are first only recorded, to learn
// which variants each launches for a target. Then enough of them run to reach every one.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include <lanewise/ops/library.h>

#include "backends/check/check_backend.h"
#include "base/fail.h"
#include "ops/tiers.h"
#include "runtime/device_state.h"
#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"

namespace lanewise::suite {
namespace {

/// A kernel with the choices that `Kernel::variant` named, and its index type.
struct Variant {
  std::string kernel;
  std::set<std::pair<std::string, bool>> choices;

  auto operator<=>(const Variant&) const = default;
};

/// The same device with each kernel cut down to its signature, which is all that recording needs.
Device for_recording(const Device& device) {
  const auto signature_only = [](const ir::Function& traced, const Target&) {
    return ir::Function{.signature = traced.signature};
  };
  return Device(
      std::make_shared<runtime::DeviceState>(device.name(), check::open_backend(device.target()),
                                             runtime::Pipeline{signature_only, signature_only}));
}

std::set<Variant> variants_of(const Case& recorded, const Device& device) {
  Commands commands = tuned_commands(device, recorded.tuning);
  const Outcome outcome = attempt([&] {
    Fixture fixture(device);
    recorded.prepare(fixture).record(commands);
  });
  EXPECT_NE(outcome.status, Status::failed) << recorded.name() << ": " << outcome.reason;
  std::set<Variant> variants;
  for (const KernelDef& kernel : commands.kernels()) {
    const ir::Signature& signature = device.state().kernels.trace(kernel).prepared->signature;
    Variant variant{signature.name, signature.variants};
    variant.choices.emplace("wide_index", signature.index_type == i64);
    variants.insert(std::move(variant));
  }
  return variants;
}

/// The suite's cases with the most telling first: large enough for several tiles, yet quick.
std::vector<Case> cases_by_preference() {
  constexpr double best_bytes = 20'000;
  std::vector<Case> cases = cases_to_test();
  std::ranges::stable_sort(cases, {}, [](const Case& listed) {
    return std::abs(std::log(static_cast<double>(listed.bytes + 1) / best_bytes));
  });
  return cases;
}

/// Runs a case for each variant, and in a full run all the small ones too. Gives the variants.
std::set<Variant> check_variants(const std::vector<Case>& cases, const Device& device) {
  constexpr int64_t small_bytes = 256 << 10;
  const Device recorder = for_recording(device);
  std::set<Variant> reached;
  int count = 0;
  for (const Case& tested : cases) {
    const size_t before = reached.size();
    reached.merge(variants_of(tested, recorder));
    if (reached.size() == before && !(is_full_run() && tested.bytes <= small_bytes)) continue;
    const Outcome outcome = run_case(tested, device);
    EXPECT_NE(outcome.status, Status::failed)
        << device.name() << ", " << tested.name() << ": " << outcome.reason;
    ++count;
  }
  fmt::print("{}: {} variants in {} cases\n", device.name(), reached.size(), count);
  return reached;
}

/// Each kernel of the registry that no variant is of, and each choice that is made one way only.
std::set<std::string> gaps_in(const std::set<Variant>& reached, const Registry& registry) {
  std::map<std::string, std::set<std::pair<std::string, bool>>> made;
  for (const auto& [kernel, choices] : reached) made[kernel].insert(choices.begin(), choices.end());
  std::set<std::string> gaps;
  for (const Registry::Entry& entry : registry.entries()) {
    if (!made.contains(entry.name)) gaps.insert(entry.name);
  }
  for (const auto& [kernel, choices] : made) {
    for (const auto& [name, is_taken] : choices) {
      if (choices.contains({name, !is_taken})) continue;
      gaps.insert(fmt::format("{} {} {}", kernel, is_taken ? "without" : "with", name));
    }
  }
  return gaps;
}

TEST(Checked, AVariantThatNoCaseReachesIsNoticed) {
  Registry registry;
  for (const char* name : {"arange", "uniform"}) registry.add(library_kernels().entry(name));
  const std::set<Variant> reached{{"arange", {{"strided", true}, {"vectors", false}}},
                                  {"arange", {{"strided", false}, {"vectors", false}}}};
  EXPECT_EQ(gaps_in(reached, registry), (std::set<std::string>{"arange with vectors", "uniform"}));
}

TEST(Checked, EveryVariantOfEveryKernelIsReachedAndCleanOnEachTarget) {
  const std::vector<std::string> targets{"sm_90a", "metal", "cpu", "sm_86"};
  const std::vector<Case> cases = cases_by_preference();
  std::vector<std::set<Variant>> reached(targets.size());
  std::atomic<size_t> next = 0;
  on_threads(host_cores(), [&](int) {
    for (size_t i = next++; i < targets.size(); i = next++) {
      reached[i] = check_variants(cases, Device::open("check:" + targets[i]));
    }
  });
  for (size_t i = 1; i < reached.size(); ++i) reached[0].merge(reached[i]);
  const std::set<std::string> impossible{
      "copy_rows without wide_index",     // Its plan always takes i64.
      "merge_runs with lone_search",      // Half a subgroup or more searches in the merge itself.
      "merge_runs without reads_values",  // A payload is in a tensor by the time of a merge.
  };
  EXPECT_EQ(gaps_in(reached[0], library_kernels()), impossible);
}

}  // namespace
}  // namespace lanewise::suite
