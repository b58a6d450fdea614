#include <thread>

#include <lanewise/runtime/graph.h>
#include <lanewise/runtime/profiler.h>

#include "runtime/affine.h"
#include "support/late_device.h"

namespace lanewise {
namespace {

using testing::Optional;

std::vector<std::string> names_in(const Profile& profile) {
  std::vector<std::string> names;
  for (const ProfiledLaunch& launch : profile.launches) names.push_back(launch.name);
  return names;
}

ProfiledLaunch profile_of(const KernelFunction& function,
                          std::initializer_list<Argument> arguments) {
  Profiler profiler;
  launch(function, {1, 32}, arguments);
  return profiler.stop().launches.at(0);
}

class Profiling : public OnEachQueue {};
INSTANTIATE_TEST_SUITE_P(, Profiling, OnEachQueue::queues(), OnEachQueue::name_of_test);

TEST_P(Profiling, SeesEachCommandInOrderAndChangesNoResult) {
  const Tensor x = upload(counting(100), device());
  const Tensor y = Tensor::empty(device(), i32, {100});
  Commands commands(device());
  commands.zero(y);
  constexpr int launches = 150;  // On CUDA, that is several batches.
  for (int i = 0; i < launches; ++i) record_affine(commands, x, 1, 1);
  commands.copy(x, y);
  Profiler profiler;
  commands.submit();
  const Profile profile = profiler.stop();

  EXPECT_EQ(y.to_vector<int32_t>(), counting(100, launches));
  ASSERT_EQ(profile.launches.size(), launches + 2);
  EXPECT_EQ(profile.launches.front().name, "(zero)");
  EXPECT_THAT(profile.launches.front().bytes, Optional(400));
  EXPECT_EQ(profile.launches.back().name, "(copy)");
  EXPECT_THAT(profile.launches.back().bytes, Optional(800));
  const ProfiledLaunch& first = profile.launches[1];
  EXPECT_EQ(first.name, "affine");
  EXPECT_EQ(first.device, device().name());
  EXPECT_THAT(first.groups, ElementsAre(2, 1, 1));
  EXPECT_EQ(first.threads, 64);
  EXPECT_THAT(first.bytes, Optional(800));
  EXPECT_EQ(first.flops, std::nullopt);
  EXPECT_EQ(first.registers.value_or(0) > 0, device().name().starts_with("cuda"));
  double end = 0;
  for (const ProfiledLaunch& each : profile.launches) {
    EXPECT_GE(each.start, end - 1e-8);
    end = each.start + each.seconds;
  }
  EXPECT_GT(first.seconds, 0);
}

TEST_P(Profiling, SeesTheReplaysOfAGraphThatWasRecordedEarlier) {
  const Tensor x = upload<int32_t>({1}, device());
  Commands commands(device());
  record_affine(commands, x, 2, 0);
  record_affine(commands, x, 1, 1);
  const Graph graph(commands);
  graph.replay();
  Profiler profiler;
  graph.replay();
  graph.replay();
  const Profile profile = profiler.stop();
  graph.replay();
  EXPECT_EQ(x.item<int32_t>(), 31);
  ASSERT_EQ(profile.totals().size(), 1);
  EXPECT_EQ(profile.totals()[0].launches, 4);
  EXPECT_THAT(profile.totals()[0].bytes, Optional(32));
}

TEST_P(Profiling, SeesOtherThreadsAndMayNest) {
  const Tensor x = upload<int32_t>({0}, device());
  const auto add_one = [&] {
    Commands commands(device());
    record_affine(commands, x, 1, 1);
    commands.submit();
  };
  Profiler outer;
  add_one();
  {
    const Profiler inner;
    std::thread(add_one).join();
    EXPECT_THAT(names_in(inner.profile()), ElementsAre("affine"));
  }
  add_one();
  EXPECT_EQ(outer.stop().launches.size(), 3);
  add_one();
  EXPECT_TRUE(outer.profile().launches.empty());
  EXPECT_EQ(x.item<int32_t>(), 4);
}

TEST(Cost, IsWhatTheKernelStatesIn64Bits) {
  const auto kernel = [](Kernel& k) {
    const View x = k.inout("x", f32);
    const Val n = k.scalar("n", i32);
    k.flops(2 * x.size() * n * n);
    k.flops(n / x.size());
    k.bytes(k.scalar("moved", f32) * 2);
    x.store(thread_id(), 0);
  };
  const Tensor x = poisoned(f32, {32});
  const ProfiledLaunch stated = profile_of(kernel, {{"x", x}, {"n", -(1 << 20)}, {"moved", 1.5}});
  EXPECT_THAT(stated.flops, Optional(0x1p46 - 0x1p15));
  EXPECT_THAT(stated.bytes, Optional(3));

  const ProfiledLaunch unknown =
      profile_of(kernel, {{"x", x}, {"n", upload<int32_t>({4})}, {"moved", -1}});
  EXPECT_EQ(unknown.flops, std::nullopt);
  EXPECT_EQ(unknown.bytes, std::nullopt);
}

TEST(Cost, CannotDependOnTheThread) {
  const auto kernel = [](Kernel& k) { k.flops(k.in("x", i32).load(0)); };
  EXPECT_THAT(
      error_of(ErrorCode::invalid_kernel,
               [&] { launch(kernel, {1, 1}, {{"x", poisoned(i32, {1})}}); }),
      AllOf(HasSubstr("profiler_test.cpp"), HasSubstr("flops() counts for the whole launch")));
}

TEST(Cost, CountsBroadcastElementsOnceAndUnusedViewsNotAtAll) {
  const auto kernel = [](Kernel& k) {
    k.in("unused", f32);
    const View x = k.in("x", f32, {.layout = Layout::strided});
    k.out("y", f32).store(thread_id(), x.load(thread_id()));
  };
  const Tensor y = poisoned(f32, {32});
  const Tensor x = poisoned(f32, {1}).broadcast_to({32});
  EXPECT_THAT(profile_of(kernel, {{"x", x}, {"unused", x.slice(0, 0, 1)}, {"y", y}}).bytes,
              Optional(4 + 128));
}

TEST(Cost, IsUnknownIfTheDataDecidesWhatIsTouched) {
  using Read = std::function<Val(const View& table, const Val& loaded)>;
  const auto bytes_with = [](const Read& read) {
    const auto kernel = [&](Kernel& k) {
      const Val loaded = k.in("index", i32).load(0);
      const View table = k.in("table", i32);
      k.out("y", i32).store(thread_id(), read(table, loaded));
    };
    return profile_of(kernel, {{"index", upload<int32_t>({3})},
                               {"table", upload(counting(32))},
                               {"y", poisoned(i32, {32})}})
        .bytes;
  };
  const Read plain = [](const View& table, const Val& n) { return table.load(thread_id()) + n; };
  const Read gathered = [](const View& table, const Val& n) { return table.load(n); };
  const Read masked = [](const View& table, const Val& n) {
    return table.load(thread_id(), {.mask = thread_id() < n});
  };
  const Read up_to_a_length = [](const View& table, const Val& n) -> Val {
    Var sum(Val(0));
    for (const Val i : range(n)) sum += table.load(i);
    return sum;
  };
  EXPECT_THAT(bytes_with(plain), Optional(4 + 128 + 128));
  for (const Read& read : {gathered, masked, up_to_a_length})
    EXPECT_EQ(bytes_with(read), std::nullopt);
}

TEST(Profile, AddsUpByKernelAndLeavesTheUnknownBlank) {
  Profile profile;
  profile.launches = {
      {{"gemm", "cuda:0", 1e-4, 1e8, 4e10, 168, 0}, 0, {132, 1, 1}, 384},
      {{"attention", "cuda:0", 5e-5, 1e7, 1e9, 128, 16}, 1, {4, 8, 1}, 128},
      {{"gemm", "cuda:0", 3e-4, 1e8, 4e10, 96, 0}, 2, {132, 1, 1}, 384},
      {{"attention", "cuda:0", 5e-5, {}, {}, 128, 16}, 3, {4, 8, 1}, 128},
  };
  EXPECT_EQ(
      profile.to_string(),
      "kernel     groups  threads  time (us)  GB/s  TFLOP/s  registers  spills (B)\n"
      "gemm          132      384      100.0  1000      400        168           0\n"
      "attention     4x8      128       50.0   200     20.0        128          16\n"
      "gemm          132      384      300.0   333      133         96           0\n"
      "attention     4x8      128       50.0                       128          16\n"
      "\n"
      "kernel     launches  total (us)  share  mean (us)  GB/s  TFLOP/s  registers  spills (B)\n"
      "gemm              2       400.0  80.0%      200.0   500      200        168           0\n"
      "attention         2       100.0  20.0%       50.0                       128          16\n"
      "4 launches took 500.0 us\n");
}

}  // namespace
}  // namespace lanewise
