// A small change to a kernel can make ptxas serialize its WGMMAs. The results stay right, so no
// other test would notice.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <lanewise/codegen/inspect.h>

#include "suite/harness/runner.h"
#include "suite/suite.h"
#include "support/variants.h"

namespace lanewise::suite {
namespace {

class Assembler : public testing::TestWithParam<std::string> {};

TEST_P(Assembler, OverlapsTheWgmmasOfABenchmarkRow) {
  const Target target = Target::named("sm_90a");
  const Device device = for_recording(target);
  const Case row = select_cases({Tier::gpu_speed}, GetParam()).at(0);
  Commands commands = tuned_commands(device, row.tuning);
  Fixture fixture = Fixture::for_recording(device);
  row.prepare(fixture).record(commands);
  std::vector<KernelDef> kernels = commands.kernels();
  std::erase_if(kernels, [&](const KernelDef& kernel) {
    return kernel_source(kernel, target).find("wgmma.mma_async") == std::string::npos;
  });
  ASSERT_FALSE(kernels.empty()) << row.name();
  for (const KernelDef& kernel : kernels) {
    const std::string text = kernel_resources(kernel, target);
    if (text.starts_with("registers: unknown")) GTEST_SKIP() << text;
    EXPECT_THAT(text, testing::Not(testing::HasSubstr("serialized"))) << row.name();
  }
}

INSTANTIATE_TEST_SUITE_P(Hopper, Assembler,
                         testing::Values("matmul:", "linear-few: matmul bf16 128x", "quant-prefill",
                                         "attention-prefill", "paged-prefill:", "score-mod",
                                         "mask-mod"));

}  // namespace
}  // namespace lanewise::suite
