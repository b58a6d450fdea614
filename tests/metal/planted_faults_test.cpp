// The stand-in is worth only what it refuses. Each test plants a fault in the emitted source or in
// the host code, and ordinary cases of the suite must then fail.

#include "metal/on_metal.h"
#include "suite/harness/runner.h"
#include "suite/suite.h"
#include "support/kernels.h"

namespace lanewise::suite {
namespace {

class PlantedFault : public OnStandIn {
 protected:
  /// Why the first case with these words fails, or nothing. The default sorts, and then merges.
  static std::string failure(std::string_view filter = "baseline-16 sort_blocks") {
    return run_case(select_cases({Tier::standard}, filter).at(0), fresh_device()).reason;
  }

  /// Each submission takes what the one before has left, and doubles it and adds its own number.
  static int32_t after_three_submissions() {
    const KernelDef step = define_kernel("step", [](Kernel& k) {
      const View x = k.inout("x", i32);
      x.store(0, x.load(0) * 2 + k.scalar("number", i32));
    });
    const Tensor x = upload<int32_t>({0}, fresh_device());
    Commands commands(x.device());
    for (const int number : {1, 2, 3}) {
      commands.launch(step, {.groups = 1, .threads = 1}, {{"x", x}, {"number", number}});
      commands.submit();
    }
    return x.item<int32_t>();
  }
};

TEST_F(PlantedFault, NoneLetsTheCasesPass) {
  EXPECT_EQ(failure(), "");
  EXPECT_EQ(after_three_submissions(), 11);
}

TEST_F(PlantedFault, AWrongSlot) {
  replace_in_sources("[[buffer(1)]]", "[[buffer(17)]]");
  EXPECT_THAT(failure(), HasSubstr("buffer slot 17 is not bound"));
  replace_in_sources("[[buffer(1)]]", "[[buffer(0)]]");
  EXPECT_THAT(failure(), HasSubstr("a slot that is taken"));
}

TEST_F(PlantedFault, TooMuchThreadgroupMemory) {
  const KernelFunction roomy = [](Kernel& k) {
    const View cells = k.shared("cells", i32, {8200});
    cells.store(thread_id(), thread_id());
    k.out("y", i32).store(thread_id(), cells.load(thread_id()));
  };
  const auto run = [&](const Target& target) {
    const Tensor y = Tensor::empty(fresh_device(target), i32, {1});
    launch(roomy, {.groups = 1, .threads = 1}, {{"y", y}});
    y.item<int32_t>();
  };
  Target target = Target::named("metal");
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { run(target); }), HasSubstr("32768"));
  target.max_shared_bytes *= 2;  // As if the verifier had let it pass.
  EXPECT_THAT(error_of(ErrorCode::device_failed, [&] { run(target); }), HasSubstr("exceeds 32 KB"));
}

TEST_F(PlantedFault, ADouble) {
  replace_in_sources("using f32 = float;",
                     "using f32 = float;\ninline f32 third(double x) { return x / 3; }");
  EXPECT_THAT(failure(), AllOf(HasSubstr("Metal could not compile"), HasSubstr("'double'")));
}

TEST_F(PlantedFault, AWrongAddressSpace) {
  replace_in_sources("= (threadgroup ", "= (device ");
  EXPECT_THAT(failure(), HasSubstr("address space"));
}

TEST_F(PlantedFault, AMissingBarrierInAKernel) {
  const char* transposition = "permute_021 f32 70x33x3 copy.variant=1 simt=1";
  EXPECT_EQ(failure(transposition), "");
  replace_in_sources("threadgroup_barrier(", "(void)(");
  EXPECT_THAT(failure(transposition), HasSubstr("should be"));
}

TEST_F(PlantedFault, AMissingBarrierBetweenLaunches) {
  controls().ignored = {"memoryBarrierWithScope:"};
  EXPECT_THAT(failure(), HasSubstr("should be"));
}

TEST_F(PlantedFault, AMissingFenceBetweenSubmissions) {
  controls().ignored = {"waitForFence:"};
  EXPECT_NE(after_three_submissions(), 11);
}

TEST_F(PlantedFault, FastMath) {
  controls().ignored = {"setFastMathEnabled:"};
  EXPECT_THAT(failure(), HasSubstr("-fno-fast-math"));
}

TEST_F(PlantedFault, ALeakedObject) {
  controls().ignored = {"release"};
  EXPECT_EQ(failure(), "");
  EXPECT_THAT(leaks(), testing::Contains(HasSubstr("MTLBuffer")));
  forgive_leaks();
}

TEST_F(PlantedFault, AnEncoderThatIsLeftOpen) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  controls().ignored = {"endEncoding"};
  EXPECT_DEATH(failure(), "while an encoder is open");
}

}  // namespace
}  // namespace lanewise::suite
