// Random kernels must give the same results on every device, with and without each pass.

#include <algorithm>

#include <lanewise/codegen/inspect.h>

#include "backends/check/check_backend.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/nvrtc.h"
#include "backends/metal/metal_backend.h"
#include "differential/comparison.h"
#include "differential/pipelines.h"
#include "support/kernels.h"

namespace lanewise::differential {
namespace {

Configuration on_check(const std::string& name, const Target& target, runtime::Pipeline pipeline) {
  return {name, [target] { return check::open_backend(target); }, std::move(pipeline)};
}

/// A back end of its own for the default device.
Configuration on_device(runtime::Pipeline pipeline = runtime::Pipeline::standard()) {
  const Device device = Device::open_default();
  const std::string& name = device.name();
  if (device.target().is_checked) return on_check(name, device.target(), std::move(pipeline));
  if (name == "cpu") return {name, [] { return cpu::open_backend(); }, std::move(pipeline)};
  if (name == "metal")
    return {name, [device] { return metal::open_backend(device.target()); }, std::move(pipeline)};
  const int ordinal = std::stoi(name.substr(name.find(':') + 1));
  return {name, [ordinal] { return cuda::open_backend(ordinal); }, std::move(pipeline)};
}

std::string name_of_test(const testing::TestParamInfo<std::string>& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

// Each test has seeds of its own, so that a short run sees more kernels.

class TheDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (flushes_denormals()) GTEST_SKIP() << "the device flushes denormals";
  }
};

TEST_F(TheDevice, AgreesWithAllPasses) { expect_agreement(Seeds::chosen(0, 30), {on_device()}); }

TEST_F(TheDevice, AgreesWhenNothingIsFolded) {
  Configuration configuration = on_device();
  configuration.prevents_folding = true;
  expect_agreement(Seeds::chosen(1000, 6), {configuration});
}

class TheDeviceWithout : public TheDevice, public testing::WithParamInterface<std::string> {};

TEST_P(TheDeviceWithout, Agrees) {
  const Target target = Device::open_default().target();
  if (GetParam() == "clean" && target.simt && !target.is_checked) {
    GTEST_SKIP() << "a GPU has no types for the dead vectors that the last pass removes";
  }
  expect_agreement(Seeds::chosen(2000, 6), {on_device(all_passes_but(GetParam()))});
}

INSTANTIATE_TEST_SUITE_P(OptionalPass, TheDeviceWithout,
                         testing::Values("remove-dead-code", "order-nodes", "shared-overlap",
                                         "clean"),
                         name_of_test);

class NarrowerCpu : public testing::TestWithParam<std::string> {};

TEST_P(NarrowerCpu, Agrees) {
  const Target target = Target::named(GetParam());
  if (target.vector_bytes >= Target::named("cpu").vector_bytes) {
    GTEST_SKIP() << "this processor's vectors are no wider";
  }
  expect_agreement(Seeds::chosen(3000, 10),
                   {{target.name, [&] { return cpu::open_backend(target); }}});
}

INSTANTIATE_TEST_SUITE_P(Target, NarrowerCpu, testing::Values("avx2", "neon"), name_of_test);

/// The check device interprets lowered IR too, so these tests name the pass that is wrong.
class TheInterpreter : public testing::TestWithParam<std::string> {
 protected:
  const Target target = Target::named(GetParam());
  const std::vector<std::string> passes = pass_names(target);
};

TEST_P(TheInterpreter, AgreesAfterEachPass) {
  std::vector<Configuration> stages{on_check("after prepare", target, first_passes(0))};
  for (size_t i = 0; i < passes.size(); ++i) {
    stages.push_back(on_check("after " + passes[i], target, first_passes(i + 1)));
  }
  expect_agreement(Seeds::chosen(4000, 40), stages);
}

TEST_P(TheInterpreter, AgreesWithoutEachPass) {
  std::vector<std::string> steps{"remove-dead-code", "order-nodes", "shared-overlap"};
  steps.insert(steps.end(), passes.begin(), passes.end());
  // Vectors are split as numbers, so bools must have become bytes by then.
  if (target.simt) std::erase(steps, "widen-narrow-types");
  std::vector<Configuration> partial;
  for (const std::string& step : steps) {
    partial.push_back(on_check("without " + step, target, all_passes_but(step)));
  }
  expect_agreement(Seeds::chosen(5000, 20), partial);
}

INSTANTIATE_TEST_SUITE_P(Target, TheInterpreter, testing::Values("sm_90a", "avx2", "metal"),
                         name_of_test);

TEST(Folding, ChangesNoResult) {
  Configuration hidden = on_check("without folding", Target::named("sm_90a"), no_passes());
  hidden.prevents_folding = true;
  expect_agreement(Seeds::chosen(6000, 300), {hidden});
}

TEST(Nvrtc, CompilesTheKernels) {
  std::optional<cuda::Nvrtc> nvrtc;
  try {
    nvrtc = cuda::Nvrtc::find();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const auto compile = [&](int64_t seed) -> std::string {
    try {
      const KernelDef kernel = RandomKernel(seed).definition();
      const std::string source = kernel_source(kernel, Target::named("sm_90a"));
      return nvrtc->compile(source, "random", "sm_90a").starts_with("\177ELF") ? "" : "no cubin";
    } catch (const Error& error) {
      return error.what();
    }
  };
  expect_no_faults(Seeds::chosen(7000, 5), [&] { return compile; });
}

}  // namespace
}  // namespace lanewise::differential
