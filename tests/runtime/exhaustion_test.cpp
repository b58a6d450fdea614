// Running out of memory, and going on.

#include <algorithm>
#include <bit>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include <lanewise/ops/argmax.h>
#include <lanewise/ops/sort.h>
#include <lanewise/runtime/graph.h>

#include "runtime/affine.h"
#include "runtime/normal_work.h"
#include "support/late_device.h"
#include "support/threads.h"

namespace lanewise {
namespace {

bool runs_out(const std::function<void()>& action) {
  try {
    action();
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return true;
  }
}

/// Tensors that fill the device. The last few hundred are as small as can be.
std::vector<Tensor> hoard(const Device& device) {
  constexpr int64_t smallest = 256;
  std::vector<Tensor> tensors(400);
  for (Tensor& tensor : tensors) tensor = Tensor::empty(device, u8, {smallest});
  for (int64_t bytes = device.memory_stats().total; bytes >= smallest;) {
    if (runs_out([&] { tensors.push_back(Tensor::empty(device, u8, {bytes})); })) {
      bytes = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes - 1)));
    }
  }
  std::ranges::reverse(tensors);
  return tensors;
}

/// A GPU's real memory runs out. The host's must not, so a late device stands in for the others.
class Exhaustion : public testing::Test {
 protected:
  void SetUp() override {
    in_use_ = device.memory_stats().in_use;
    expect_ops_to_work(device);
  }

  void TearDown() override {
    expect_ops_to_work(device, 1);
    device.trim_memory();
    EXPECT_EQ(device.memory_stats().in_use, in_use_);
    EXPECT_EQ(device.memory_stats().pooled, 0);
  }

  /// Tries `record` with more and more room. Until it fits, it must leave no trace.
  void record_with_least_room(Commands& commands, const std::function<void()>& record) const {
    record();
    static_cast<void>(Graph(commands));  // The kernels are loaded now, and the list is empty again.
    std::vector<Tensor> held = hoard(device);
    ASSERT_TRUE(runs_out(record));
    for (; !held.empty(); held.pop_back()) {
      const int64_t in_use = device.memory_stats().in_use;
      if (!runs_out(record)) return;
      ASSERT_EQ(commands.kernels().size(), 0);
      ASSERT_EQ(device.memory_stats().in_use, in_use);
    }
    FAIL() << "it never fitted";
  }

  const Device device = Device::open_default().name().starts_with("cuda")
                            ? Device::open_default()
                            : open_late_device({.memory = 4 << 20});

 private:
  int64_t in_use_ = 0;
};

TEST_F(Exhaustion, RefusesEachKindOfAllocationAndSparesWorkInFlight) {
  const Tensor x = upload(counting(100), device);
  Commands commands(device);
  record_affine(commands, x, 1, 1);
  commands.submit();
  {
    const std::vector<Tensor> held = hoard(device);
    const int64_t in_use = device.memory_stats().in_use;
    EXPECT_TRUE(runs_out([&] { Tensor::zeros(device, i32, {100}); }));
    EXPECT_TRUE(runs_out([&] { upload(counting(100), device); }));
    EXPECT_TRUE(runs_out([&] { commands.scratch(i32, {100}); }));
    EXPECT_TRUE(runs_out([&] { commands.zeroed_scratch(i32, {100}); }));
    EXPECT_EQ(device.memory_stats().in_use, in_use);
  }
  record_affine(commands, x, 1, 1);
  commands.submit();
  EXPECT_EQ(x.to_vector<int32_t>(), counting(100, 2));
}

TEST_F(Exhaustion, EndsForEveryUseOnceTheTensorsAreDropped) {
  const Tensor x = poisoned(i32, {100}, device);
  const auto fill_the_pool = [&] { hoard(device); };
  Commands commands(device);
  fill_the_pool();
  commands.copy(commands.zeroed_scratch(i32, {100}), x);
  fill_the_pool();
  commands.launch(define_kernel("first_used_here", affine, i32), {2},
                  {{"x", x}, {"scale", 1}, {"shift", 9}});
  fill_the_pool();
  Graph(commands).replay();
  EXPECT_EQ(x.to_vector<int32_t>(), std::vector(100, 9));
}

TEST_F(Exhaustion, TakesBackWhatTheZeroedPoolKeeps) {
  Commands(device).zeroed_scratch(u8, {10000});
  const std::vector<Tensor> held = hoard(device);
  EXPECT_EQ(device.memory_stats().pooled, 0);
}

TEST_F(Exhaustion, InTheMiddleOfASortRecordsNothing) {
  std::vector<int32_t> keys = random_below(1000, 1000, 1);
  const Tensor x = upload(keys, device);
  Commands commands(device);
  commands.set_tuning("sort.block", 64);
  commands.set_tuning("sort.partition", 1);  // Its scratch is taken after the first launch.
  record_with_least_room(commands, [&] { sort(commands, x, x); });
  commands.submit();
  std::ranges::sort(keys);
  EXPECT_EQ(x.to_vector<int32_t>(), keys);
}

TEST_F(Exhaustion, InTheMiddleOfAnArgmaxRecordsNothing) {
  std::vector<int32_t> keys(40 * 300);
  keys[17 * 300 + 5] = 1;
  // Rows with gaps between them are reduced first, and then their results.
  const Tensor x = upload(keys, device).reshaped({40, 300}).slice(1, 0, 200);
  Tensor index;
  Commands commands(device);
  commands.set_tuning("argmax.splits", 3);
  record_with_least_room(commands, [&] { index = argmax(commands, x).indices; });
  commands.submit();
  EXPECT_EQ(index.item<int64_t>(), 17 * 200 + 5);
}

TEST_F(Exhaustion, ByEightThreadsAtOnceCorruptsNothing) {
  const int64_t share = device.memory_stats().total / 5;
  on_eight_threads([&](int thread) {
    for (int round = 0; round < rounds(2); ++round) {
      std::vector<Tensor> held;
      const auto take_more = [&] {
        const Tensor block = Tensor::empty(device, u8, {share / (1 + round % 3)});
        held.push_back(block.slice(0, 0, 4));
        std::ranges::fill(held.back().write<uint8_t>(), thread);
      };
      while (!runs_out(take_more)) ASSERT_LE(held.size(), 15);
      for (const Tensor& start : held) {
        EXPECT_EQ(start.to_vector<uint8_t>(), std::vector<uint8_t>(4, thread));
      }
    }
  });
}

TEST(Staging, ThatRunsOutRefusesTheMappingAndLosesNoWrite) {
  if (const auto reason = why_no_cpu()) GTEST_SKIP() << *reason;
  const Device device = open_late_device({.staging = 1000});
  const Tensor x = upload(counting(1000), device);
  EXPECT_TRUE(runs_out([&] { x.read<int32_t>(); }));
  // Two elements fit, but all that lies between them must be staged too.
  EXPECT_TRUE(runs_out([&] { x.slice(0, 0, 1000, 999).write<int32_t>()[0] = -1; }));
  x.slice(0, 1, 4, 2).read_write<int32_t>()[1] = -3;
  EXPECT_EQ(x.slice(0, 0, 4).to_vector<int32_t>(), std::vector({0, 1, 2, -3}));
}

/// Lets the process map only so much more, while it lives.
class AddressSpaceLimit {
 public:
  static int64_t mapped_bytes() {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }

  explicit AddressSpaceLimit(int64_t more) {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit lower{static_cast<rlim_t>(mapped_bytes() + more), before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &lower), 0);
  }
  AddressSpaceLimit(const AddressSpaceLimit&) = delete;
  AddressSpaceLimit& operator=(const AddressSpaceLimit&) = delete;
  ~AddressSpaceLimit() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

TEST(HostMemory, ThatRunsOutLeavesTheCpuWorking) {
  if (const auto reason = why_no_cpu()) GTEST_SKIP() << *reason;
  if (AddressSpaceLimit::mapped_bytes() == 0) GTEST_SKIP() << "this needs Linux's /proc and limits";
  if (AddressSpaceLimit::mapped_bytes() > int64_t{1} << 40) {
    GTEST_SKIP() << "a sanitizer ends the process when the address space runs out";
  }
  // Larger than any heap that malloc has reserved already.
  constexpr int64_t bytes = 80 << 20;
  const Device cpu = Device::open("cpu");
  expect_ops_to_work(cpu);
  const Tensor repeated = upload<int64_t>({7}, cpu).broadcast_to({bytes / 8});
  const int64_t in_use = cpu.memory_stats().in_use;
  {
    const AddressSpaceLimit limit(5 * bytes / 2);
    std::vector<Tensor> held;
    while (!runs_out([&] { held.push_back(Tensor::empty(cpu, u8, {bytes})); })) {
      ASSERT_LE(held.size(), 4);
    }
    EXPECT_TRUE(runs_out([&] { repeated.read<int64_t>(); }));
    held.clear();
    EXPECT_EQ(repeated.read<int64_t>()[bytes / 8 - 1], 7);
    expect_ops_to_work(cpu, 1);
  }
  EXPECT_EQ(cpu.memory_stats().in_use, in_use);
}

}  // namespace
}  // namespace lanewise
