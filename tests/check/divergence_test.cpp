#include "check/trial.h"
#include "runtime/device_state.h"

namespace lanewise {
namespace {

TEST(Divergence, AShuffleInABranch) {
  const auto kernel = [](const Views& v) {
    when(lane_id() < 16, [&] {
      v.y.store(thread_id(), shuffle_xor(thread_id(), 1));  // here
    });
  };
  EXPECT_THAT(expect_fault("divergent shuffle_xor", kernel), HasSubstr("thread 16 "));
}

TEST(Divergence, AReductionAfterSomeLanesHaveReturned) {
  expect_fault("divergent subgroup_reduce", [](const Views& v) {
    return_if(thread_id() >= 50);
    v.y.store(thread_id(), subgroup_reduce(thread_id(), Combine::add));  // here
  });
}

TEST(Divergence, ABallotInALoopWhoseLengthDiffers) {
  expect_fault("divergent ballot", [](const Views& v) {
    for (const Val i : range(thread_id(), 100, 64)) {
      v.y.store(i, cast(ballot(i > 3), i32));  // here
    }
  });
}

TEST(Divergence, ASubgroupBarrierOnEachSideOfABranch) {
  expect_fault("divergent subgroup_barrier", [](const Views&) {
    when(lane_id() % 2 == 0, [] {
      subgroup_barrier();  // here
    }).otherwise([] { subgroup_barrier(); });
  });
}

TEST(Divergence, ASubgroupBarrierThatLanesReachInDifferentRounds) {
  expect_fault("divergent subgroup_barrier", [](const Views&) {
    for (const Val i : range(2)) {
      when(lane_id() / 16 == i, [] { subgroup_barrier(); });  // here
    }
  });
}

TEST(Divergence, AShuffleThatLanesSkipAfterTheyHaveWaited) {
  const auto kernel = [](const Views& v) {
    when(lane_id() > 0, [&] { loop_while([&] { return v.flags.atomic_load(0) == 0; }, [] {}); });
    when(lane_id() == 0, [&] { v.flags.atomic_store(0, 1); });
    return_if(lane_id() == 7);
    v.y.store(thread_id(), shuffle(thread_id(), 0));  // here
  };
  EXPECT_THAT(expect_fault("divergent shuffle", kernel, on_nvidia({1, 32})),
              HasSubstr("thread 7 ends without it"));
}

TEST(NoDivergence, WholeSubgroupsThatGoTheirOwnWays) {
  const auto kernel = [](const Views& v) {
    return_if(subgroup_id() == 1);
    Var count = Val(0);
    for (const Val i : range(lane_id())) count += i - i + 1;
    when(subgroup_id() == 2,
         [&] { v.flags.store(lane_id(), subgroup_reduce(count, Combine::add)); });
  };
  expect_clean({15, 15}, kernel, {{1, 70}});
}

void barrier_for_some(Kernel& k, const int& count) {
  k.in("x", i32);
  return_if(thread_id() >= count);
  barrier();
}
constexpr int barrier_line = __LINE__ - 2;

std::string report_of_barrier(ErrorCode code, const Device& device, int count) {
  return error_of(code, [&] {
    launch([&](Kernel& k) { barrier_for_some(k, count); }, {1, 64},
           {{"x", upload(counting(1), device)}});
  });
}

TEST(Divergence, ABarrierThatSomeThreadsMissIsRefusedByTheTrace) {
  EXPECT_THAT(report_of_barrier(ErrorCode::invalid_kernel, check_device("sm_90a"), 40),
              HasSubstr(":" + std::to_string(barrier_line) + ": kernel test: every thread"));
}

TEST(Divergence, ABarrierThatSomeThreadsMissIsFoundWithoutTheVerifierToo) {
  runtime::Pipeline unverified = runtime::Pipeline::standard();
  unverified.prepare = [](const ir::Function& traced, const Target&) { return traced; };
  const Device device(std::make_shared<runtime::DeviceState>(
      "check", check::open_backend(Target::named("sm_90a")), unverified));
  for (const int count : {32, 40}) {
    EXPECT_THAT(
        report_of_barrier(ErrorCode::kernel_fault, device, count),
        AllOf(HasSubstr(":" + std::to_string(barrier_line) + ": kernel test: divergent barrier"),
              HasSubstr("thread " + std::to_string(count) + " ends without it")));
  }
}

}  // namespace
}  // namespace lanewise
