#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/jit.h"
#include "base/thread_pool.h"
#include "runtime/device_state.h"
#include "support/kernels.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

TEST(ThreadPool, RunsEachItemOnceAndEachWorkerAlone) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<bool>> is_busy(threads);
    for (int round = 0; round < 300; ++round) {
      std::vector<int> visits(1 + round * round % 1013);
      pool.run(std::ssize(visits), [&](int worker, int64_t first, int64_t last) {
        EXPECT_LT(first, last);
        EXPECT_FALSE(is_busy.at(worker).exchange(true));
        for (int64_t i = first; i < last; ++i) ++visits.at(i);
        is_busy.at(worker) = false;
      });
      ASSERT_EQ(std::ranges::count(visits, 1), visits.size());
    }
  }
}

TEST(TensorHeap, RefusesWhatWouldPassItsLimitInAll) {
  cpu::TensorHeap heap(10 << 20);
  void* first = heap.allocate(6 << 20);
  ASSERT_NE(first, nullptr);
  EXPECT_EQ(heap.allocate(6 << 20), nullptr);
  EXPECT_EQ(heap.map(6 << 20), nullptr);
  heap.free(first);
  auto* pages = static_cast<char*>(heap.map(9 << 20));
  ASSERT_NE(pages, nullptr);
  EXPECT_EQ(heap.allocate(2 << 20), nullptr);
  heap.unmap(pages, 1 << 20);
  void* second = heap.allocate(2 << 20);
  ASSERT_NE(second, nullptr);
  heap.free(second);
  heap.unmap(pages + (1 << 20), 8 << 20);
}

class Cpu : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceStatus status = list_devices().back();
    if (!status.available) GTEST_SKIP() << status.detail;
  }

  static Device open_another() {
    return Device(std::make_shared<runtime::DeviceState>("cpu", cpu::open_backend()));
  }
};

TEST_F(Cpu, TakesItsThreadsFromTheEnvironment) {
  ScopedEnvironment variables;
  variables.set({{"LANEWISE_THREADS", "5"}});
  const Device device = open_another();
  EXPECT_EQ(device.target().processors, 5);
  EXPECT_THAT(device.description(), HasSubstr("5 threads"));
  variables.set({{"LANEWISE_THREADS", "0"}});
  EXPECT_THAT(refusal_of(open_another), HasSubstr("LANEWISE_THREADS is '0'"));
}

TEST_F(Cpu, KeepsApartKernelsThatDifferOnlyInTheirLargestGroup) {
  const Device device = open_another();
  for (const int threads : {64, 1024}) {
    const auto kernel = [&](Kernel& k) {
      k.max_threads(threads);
      const View x = k.inout("x", i32);
      const Val held = x.load(4 * thread_id(), {.width = 4});
      barrier();
      x.store(4 * thread_id(), held + 1);
    };
    const Tensor x = upload(counting(4 * threads), device);
    launch(kernel, {1, threads}, {{"x", x}});
    EXPECT_EQ(x.to_vector<int32_t>(), counting(4 * threads, 1));
  }
  // One binary for both would keep the larger group's values in the smaller one's memory.
  EXPECT_EQ(device.compile_stats().compiled + device.compile_stats().from_disk, 2);
}

TEST_F(Cpu, ReportsAModuleThatDoesNotCompile) {
  const cpu::Jit jit(Target::named("cpu"));
  EXPECT_THAT(error_of(ErrorCode::compile_failed, [&] { jit.compile("nonsense", "f", "f"); }),
              HasSubstr("could not parse a kernel"));
}

#if defined(__x86_64__)
TEST(Jit, UsesNoArithmeticOnHalves) {
  EXPECT_THAT(cpu::Jit(Target::named("cpu")).identity(), HasSubstr(",-avx512fp16"));
}
#endif

}  // namespace
}  // namespace lanewise
