// Work on streams of the caller's, and in the caller's graphs. The late device shows what the
// runtime asks of a back end; tests/python/test_cuda.py shows the effect on a GPU.

#include <lanewise/runtime/graph.h>

#include "backends/cuda/context.h"
#include "runtime/affine.h"
#include "runtime/device_state.h"
#include "support/late_device.h"

namespace lanewise {
namespace {

class Streams : public testing::Test {
 protected:
  void SetUp() override {
    if (why_no_cpu()) GTEST_SKIP() << *why_no_cpu();
    device_ = open_late_device();
  }

  const Device& device() const { return *device_; }
  Tensor wrapped(std::vector<int32_t>& values) const {
    return Tensor::wrap(device(), {values.data(), i32, {std::ssize(values)}});
  }
  void replay(const LateStream& stream) const {
    for (const runtime::Work& work : stream.graph) device().state().queue.run(work);
  }

 private:
  std::optional<Device> device_;
};

TEST_F(Streams, WaitForTheQueueOnlyIfTheyShareMemoryWithIt) {
  std::vector<int32_t> values{1};
  const Tensor outside = wrapped(values);
  Commands commands(device());
  const auto waits = [&] {
    LateStream stream;
    commands.submit({.stream = &stream}).wait();
    EXPECT_EQ(stream.lists, 1);
    return stream.waits_for_queue == 1;
  };
  record_affine(commands, outside, 2, 0);
  EXPECT_FALSE(waits());
  record_affine(commands, outside, 2, upload<int32_t>({1}, device()));
  EXPECT_TRUE(waits());
  record_affine(commands, outside, 2, commands.zeroed_scratch(i32, {1}));
  EXPECT_TRUE(waits());
  record_affine(commands, outside, 2, 0);
  EXPECT_FALSE(waits());

  record_affine(commands, outside, 1, 1);
  commands.submit();
  record_affine(commands, outside, 2, 0);
  EXPECT_TRUE(waits());
  EXPECT_THAT(values, ElementsAre(42));
}

TEST_F(Streams, CaptureRunsNothingAndKeepsTensorsAsLongAsTheGraph) {
  const Tensor x = upload<int32_t>({1}, device());
  const int64_t in_use = device().memory_stats().in_use;
  LateStream stream{.is_capturing = true};
  Commands commands(device());
  record_affine(commands, x, 2, upload<int32_t>({3}, device()));
  commands.submit({.stream = &stream}).wait();
  record_affine(commands, x, 1, 10);
  Graph(commands).replay({.stream = &stream}).wait();
  EXPECT_EQ(x.item<int32_t>(), 1);

  device().trim_memory();
  replay(stream);
  replay(stream);
  EXPECT_EQ(x.item<int32_t>(), 43);
  EXPECT_GT(device().memory_stats().in_use, in_use);
  stream.tokens.clear();
  device().synchronize();
  EXPECT_EQ(device().memory_stats().in_use, in_use);
}

TEST_F(Streams, ReportAnAssertionOfEachReplayOnce) {
  const auto checks = [](Kernel& k) {
    k.threads(1);
    assert_that(k.scalar("code", i32) == 0, "it is not zero");
  };
  LateStream stream{.is_capturing = true};
  Commands commands(device());
  commands.launch(define_kernel("checks", checks), {1}, {{"code", 7}});
  commands.submit({.stream = &stream});
  for (int round = 0; round < 2; ++round) {
    device().synchronize();
    replay(stream);
    EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { device().synchronize(); }),
                HasSubstr("it is not zero"));
  }
  stream.tokens.clear();
  device().synchronize();
}

TEST_F(Streams, RefuseTimingAndOtherDevicesAndLeaveTheListWhole) {
  LateStream stream;
  EXPECT_THAT(refusal_of([&] { Commands(device()).submit({.timed = true, .stream = &stream}); }),
              HasSubstr("cannot be timed"));
  const Tensor x = upload<int32_t>({1}, Device::open("cpu"));
  Commands commands(x.device());
  record_affine(commands, x, 2, 0);
  EXPECT_THAT(refusal_of([&] { commands.submit({.stream = nullptr}); }),
              HasSubstr("cpu is not a cuda device"));
  commands.submit();
  EXPECT_EQ(x.item<int32_t>(), 2);
}

TEST(CudaStreams, KeepTheOrderOfListsAndGraphsThatShareATensor) {
  const Device device = Device::open_default();
  if (device.name() != "cuda:0") GTEST_SKIP() << "it needs the device cuda:0";
  const auto context = cuda::Context::primary(cuda::Driver::get(), 0);
  const std::array streams{context.create_stream(), context.create_stream()};
  const Tensor x = Tensor::zeros(device, u32, {1 << 24});
  Commands commands(device);
  record_affine(commands, x, 3, 1);
  const Graph graph(commands);
  uint32_t expected = 0;
  for (int step = 0; step < 60; ++step) {
    SubmitOptions options;
    if (step % 3 < 2) options.stream = streams.at(step % 3).get();
    record_affine(commands, x, 5, step);
    commands.submit(options);
    graph.replay(step % 2 == 0 ? options : SubmitOptions{.stream = nullptr});
    expected = (expected * 5 + step) * 3 + 1;
  }
  EXPECT_EQ(std::ranges::count(x.to_vector<uint32_t>(), expected), x.size());
}

}  // namespace
}  // namespace lanewise
