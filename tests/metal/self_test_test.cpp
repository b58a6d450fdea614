#include "backends/metal/self_test.h"

#include "metal/on_metal.h"
#include "suite/harness/runner.h"
#include "suite/suite.h"
#include "support/kernels.h"

namespace lanewise::metal {
namespace {

class SelfTest : public OnStandIn {
 protected:
  static std::string failure() { return run_self_test().failure.value_or(""); }
  static std::string absence() {
    return error_of(ErrorCode::unavailable, [] { run_self_test(); });
  }
};

TEST_F(SelfTest, TrustsAHealthyGpuWithMatrices) {
  const Verdict verdict = run_self_test();
  EXPECT_EQ(verdict.failure, std::nullopt);
  EXPECT_EQ(verdict.target.matrix_atom, MatrixAtom::m8n8);
}

TEST_F(SelfTest, FallsBackToPlainProductsIfMatricesHaveAnotherLayout) {
  controls().quirks.other_matrix_layout = true;
  const Verdict verdict = run_self_test();
  EXPECT_EQ(verdict.failure, std::nullopt);
  const Device device = fresh_device(verdict.target);
  EXPECT_THAT(verdict.remark, HasSubstr("without simdgroup matrices: in a test of a matrix"));

  const suite::Case product =
      suite::select_cases({suite::Tier::standard}, "matmul f16 131x139x75").at(0);
  EXPECT_EQ(suite::run_case(product, device).reason, "");
  EXPECT_NE(suite::run_case(product, fresh_device()).reason, "");
}

TEST_F(SelfTest, NoticesACompilerThatFusesProducts) {
  controls().quirks.contracts = true;
  EXPECT_THAT(failure(), HasSubstr("the rounding of a product before a sum"));
}

TEST_F(SelfTest, NoticesAnotherWidthOfSimdGroups) {
  controls().quirks.wide_simd_groups = true;
  EXPECT_THAT(failure(), HasSubstr("SIMD groups of 64 threads"));
}

TEST_F(SelfTest, NoticesLaunchesThatRunOutOfOrder) {
  for (const char* selector : {"memoryBarrierWithScope:", "waitForFence:"}) {
    controls().ignored = {selector};
    EXPECT_THAT(failure(), HasSubstr("failed its self-test")) << selector;
  }
}

TEST_F(SelfTest, PassesOnWhatTheCompilerOrTheGpuSaid) {
  controls().quirks.failing_commands = true;
  EXPECT_THAT(failure(), HasSubstr("GPU Timeout"));
  replace_in_sources("simd_ballot", "simd_poll");
  EXPECT_THAT(failure(), HasSubstr("simd_poll"));
}

TEST_F(SelfTest, SaysWhatAnOlderMacLacks) {
  controls().quirks.intel_gpu = true;
  EXPECT_THAT(absence(), HasSubstr("Intel Iris; the metal device needs Apple silicon"));
  controls().quirks.old_system = true;
  EXPECT_THAT(absence(), HasSubstr("macOS 14"));
}

}  // namespace
}  // namespace lanewise::metal
