// What is particular to Metal's host side. tests/runtime has what all devices share.

#include <algorithm>

#include <lanewise/runtime/graph.h>

#include "metal/on_metal.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

class MetalHost : public OnStandIn {
 protected:
  void add_one(Commands& commands, const Tensor& x, const Tensor& y) const {
    commands.launch(add_one_, {.groups = 1, .threads = static_cast<int>(x.size())},
                    {{"x", x}, {"y", y}});
  }

  /// The barriers in one submission of launches, each from one quarter of a tensor to another.
  int64_t barriers_among(const std::vector<std::pair<int, int>>& launches) const {
    const Tensor quarters = upload(counting(32), fresh_device()).reshaped({4, 8});
    Commands commands(quarters.device());
    for (const auto& [from, to] : launches)
      add_one(commands, quarters.at(0, from), quarters.at(0, to));
    const int64_t before = sent("memoryBarrierWithScope:");
    commands.submit().wait();
    return sent("memoryBarrierWithScope:") - before;
  }

 private:
  KernelDef add_one_ = define_kernel("add_one", [](Kernel& k) {
    const Val x = k.in("x", i32).load(thread_id());
    k.out("y", i32).store(thread_id(), x + 1);
  });
};

TEST_F(MetalHost, PutsABarrierOnlyBetweenLaunchesWhoseBytesConflict) {
  EXPECT_EQ(barriers_among({{0, 1}, {2, 3}}), 0);
  EXPECT_EQ(barriers_among({{0, 1}, {0, 2}, {0, 3}}), 0);
  EXPECT_EQ(barriers_among({{0, 1}, {1, 2}}), 1);
  EXPECT_EQ(barriers_among({{0, 1}, {2, 0}}), 1);
  EXPECT_EQ(barriers_among({{0, 1}, {2, 1}}), 1);
  EXPECT_EQ(barriers_among({{0, 1}, {1, 2}, {1, 3}}), 1);
}

TEST_F(MetalHost, MapsATensorInPlace) {
  const Tensor x = upload(counting(8), fresh_device());
  EXPECT_EQ(x.read<int32_t>().data(), x.data());
  EXPECT_EQ(sent("commit"), 0);
}

TEST_F(MetalHost, WorksOnOutsideMemoryInPlaceAndLetsItGo) {
  std::vector<int32_t> values = counting(20'000);
  const Device device = fresh_device();
  const int64_t buffers = controls().live["MTLBuffer"];
  bool is_released = false;
  {
    // Neither end is at a page's edge, and two wrappings overlap.
    const Tensor all =
        Tensor::wrap(device, {.data = &values[1], .dtype = i32, .shape = {19'998}, .release = [&] {
                                is_released = true;
                              }});
    const Tensor some = Tensor::wrap(device, {.data = &values[5000], .dtype = i32, .shape = {2}});
    Commands commands(device);
    add_one(commands, all.slice(0, 19'996, 19'998), some);
    add_one(commands, some, all.slice(0, 0, 2));
    commands.submit().wait();
  }
  device.synchronize();
  EXPECT_THAT(std::span(values).first(4), ElementsAre(0, 19'999, 20'000, 3));
  EXPECT_TRUE(is_released);
  EXPECT_EQ(controls().live["MTLBuffer"], buffers);
}

TEST_F(MetalHost, CopiesAndZeroesAnyStretchOfBytes) {
  const Device device = fresh_device();
  const Tensor from = upload(counting<uint8_t>(100, 1), device);
  for (const int start : {0, 1, 4, 16}) {
    for (const int count : {1, 3, 16, 37}) {
      const Tensor to = upload(std::vector<uint8_t>(100, 200), device);
      std::vector<uint8_t> expected(100, 200);
      Commands commands(device);
      commands.zero(to.slice(0, start, start + count + 5));
      std::fill_n(&expected[start], count + 5, 0);
      commands.copy(from.slice(0, 32, 32 + count), to.slice(0, start, start + count));
      std::iota(&expected[start], &expected[start + count], 33);
      commands.submit();
      EXPECT_EQ(to.to_vector<uint8_t>(), expected) << count << " from " << start;
    }
  }
}

TEST_F(MetalHost, CompilesAKernelOnceAndEncodesEachReplayOfAGraph) {
  const Tensor x = upload<int32_t>({0}, fresh_device());
  const Tensor y = upload<int32_t>({0}, x.device());
  Commands commands(x.device());
  add_one(commands, x, y);
  add_one(commands, y, x);
  const Graph graph(commands);
  for (int i = 0; i < 3; ++i) graph.replay();
  EXPECT_EQ(x.item<int32_t>(), 6);
  EXPECT_EQ(sent("newLibraryWithSource:options:error:"), 1);
  EXPECT_EQ(sent("commit"), 3);
}

TEST_F(MetalHost, TakesTheTimeOfASubmissionFromItsCommandBuffer) {
  const Tensor x = upload(counting(16), fresh_device());
  Commands commands(x.device());
  add_one(commands, x.slice(0, 0, 8), x.slice(0, 8, 16));
  EXPECT_GT(commands.submit({.timed = true}).seconds(), 0);
  EXPECT_EQ(sent("GPUEndTime"), 1);
  EXPECT_EQ(commands.submit({.timed = true}).seconds(), 0);
}

TEST_F(MetalHost, WorksOnAfterAFailedCompile) {
  const Tensor x = upload<int32_t>({1, 0}, fresh_device());
  Commands commands(x.device());
  const auto record = [&] { add_one(commands, x.slice(0, 0, 1), x.slice(0, 1, 2)); };
  replace_in_sources("x_data", "x data");
  EXPECT_THAT(error_of(ErrorCode::compile_failed, record), HasSubstr("could not compile add_one"));
  controls().edit_source = nullptr;
  record();
  commands.submit();
  EXPECT_THAT(x.to_vector<int32_t>(), ElementsAre(1, 2));
}

TEST_F(MetalHost, ReportsAFailedCommandBufferAtEveryLaterCall) {
  const Tensor x = upload<int32_t>({1, 0}, fresh_device());
  Commands commands(x.device());
  const auto run = [&] {
    add_one(commands, x.slice(0, 0, 1), x.slice(0, 1, 2));
    commands.submit().wait();
  };
  controls().quirks.failing_commands = true;
  EXPECT_THAT(error_of(ErrorCode::device_failed, run), HasSubstr("GPU Timeout"));
  controls().quirks.failing_commands = false;
  EXPECT_THAT(error_of(ErrorCode::device_failed, run), HasSubstr("GPU Timeout"));
}

TEST_F(MetalHost, RefusesAGroupThatThePipelineCannotRunAndWorksOn) {
  controls().quirks.small_pipelines = true;
  const Tensor x = upload(counting(256), fresh_device());
  const Tensor y = poisoned(i32, {256}, x.device());
  const auto run = [&](int count) {
    Commands commands(x.device());
    add_one(commands, x.slice(0, 0, count), y.slice(0, 0, count));
    commands.submit().wait();
  };
  EXPECT_THAT(error_of(ErrorCode::unsupported, [&] { run(256); }), HasSubstr("with 128"));
  run(128);
  EXPECT_EQ(y.at(0, 127).item<int32_t>(), 128);
}

TEST_F(MetalHost, RefusesMemoryBeyondTheWorkingSetOrTheLargestBuffer) {
  const Device device = fresh_device();
  const auto take = [&](int64_t mib) { return Tensor::empty(device, u8, {mib << 20}); };
  EXPECT_THAT(error_of(ErrorCode::out_of_memory, [&] { take(1600); }), HasSubstr("a buffer may"));
  const Tensor held = take(1200);
  error_of(ErrorCode::out_of_memory, [&] { take(1200); });
  EXPECT_TRUE(take(500).defined());
}

TEST_F(MetalHost, KeepsNoDroppedTensorBeyondTheWorkingSet) {
  const Device device = fresh_device();
  const int64_t buffers = controls().live["MTLBuffer"];
  for (int i = 0; i < 4; ++i) {
    const Tensor large = Tensor::empty(device, i32, {300 << 20});
    Commands commands(device);
    commands.zero(large.slice(0, 0, 4));
    commands.submit();
    EXPECT_EQ(controls().live["MTLBuffer"], buffers + 1);
  }
  device.synchronize();
}

}  // namespace
}  // namespace lanewise
