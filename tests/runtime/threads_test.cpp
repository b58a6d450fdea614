// Eight threads that share a device.

#include "support/threads.h"

#include <atomic>
#include <barrier>
#include <chrono>

#include <lanewise/runtime/graph.h>

#include "runtime/affine.h"
#include "runtime/normal_work.h"
#include "runtime/shorthand.h"
#include "support/late_device.h"

namespace lanewise {
namespace {

using EightThreads = OnEachQueue;
INSTANTIATE_TEST_SUITE_P(, EightThreads, OnEachQueue::queues(), OnEachQueue::name_of_test);

TEST_P(EightThreads, RunTheLibrarysOps) {
  on_eight_threads([&](int thread) {
    for (int round = 0; round < rounds(4); ++round) {
      expect_ops_to_work(device(), round * stress_threads + thread);
    }
  });
}

TEST_P(EightThreads, CompileEachKernelOnceWhetherTheyShareItOrNot) {
  std::atomic<int> traces = 0;
  const auto adding = [&](int amount) {
    return define_kernel("adding", [&traces, amount](Kernel& k) {
      ++traces;
      const View x = k.inout("x", i32);
      x.store(thread_id(), x.load(thread_id()) + amount);
    });
  };
  const auto start = std::chrono::steady_clock::now();
  const CompileStats before = device().compile_stats();
  const KernelDef shared = adding(100);
  on_eight_threads([&](int thread) {
    const Tensor x = upload(counting(5), device());
    const std::array kernels{shared, adding(thread + 1)};
    if (thread % 4 == 0) device().compile(kernels);
    Commands commands(device());
    for (const KernelDef& kernel : kernels) commands.launch(kernel, {1, 5}, {{"x", x}});
    commands.submit();
    EXPECT_EQ(values(x), counting(5, 101 + thread));
  });
  const CompileStats after = device().compile_stats();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  EXPECT_LE(after.seconds - before.seconds, elapsed.count());
  EXPECT_EQ(traces, 1 + stress_threads);
  EXPECT_EQ(after.compiled + after.from_disk - before.compiled - before.from_disk, traces);
}

TEST_P(EightThreads, ReplayOneGraphAndRecordTheirOwn) {
  const Tensor total = Tensor::zeros(device(), i32, {70});
  const Tensor copied = Tensor::empty(device(), i32, {70});
  Commands commands(device());
  commands.copy(total, copied);
  record_affine(commands, copied, 1, 1);
  commands.copy(copied, total);
  const Graph shared(commands);

  on_eight_threads([&](int thread) {
    // Whichever replay is first, each thread has now submitted the writing of `copied`.
    shared.replay();
    EXPECT_NO_THROW(copied.read<int32_t>());
    const Tensor own = Tensor::zeros(device(), i32, {70});
    Commands list(device());
    for (int round = 0; round < rounds(20); ++round) {
      record_affine(list, own, 1, thread);
      Graph(list).replay();
      shared.replay();
    }
    EXPECT_EQ(values(own), std::vector(70, thread * rounds(20)));
  });
  EXPECT_EQ(values(total), std::vector(70, stress_threads * (1 + rounds(20))));
}

/// Adds x to itself by way of scratch that must start as zeros, and is left so.
void double_through_zeros(Kernel& k) {
  const View x = k.inout("x", i32);
  const View zeros = k.inout("zeros", i32);
  const Val i = thread_id();
  zeros.atomic_add(i, x.load(i));
  x.store(i, x.load(i) + zeros.load(i));
  zeros.store(i, 0);
}

TEST_P(EightThreads, TakeScratchWhileOthersTrimThePools) {
  const KernelDef doubling = define_kernel("double_through_zeros", double_through_zeros);
  on_eight_threads([&](int thread) {
    for (int round = 0; round < rounds(20); ++round) {
      const int size = 1 + (37 * round + thread) % 200;
      const Tensor x = upload(std::vector(size, thread), device());
      Commands commands(device());
      const Tensor scratch = commands.scratch(i32, {size});
      commands.copy(x, scratch);
      commands.launch(doubling, {1, size},
                      {{"x", scratch}, {"zeros", commands.zeroed_scratch(i32, {size})}});
      commands.copy(scratch, x);
      commands.submit();
      if ((round + thread) % 4 == 0) device().trim_memory();
      EXPECT_GE(device().memory_stats().in_use, 2 * x.size_bytes());
      ASSERT_EQ(values(x), std::vector(size, 2 * thread));
    }
  });
}

TEST_P(EightThreads, MapInterleavedColumnsOfOneTensor) {
  constexpr int rows = 50;
  const Tensor matrix = Tensor::zeros(device(), i32, {rows, stress_threads});
  on_eight_threads([&](int thread) {
    const Tensor column = matrix.at(1, thread);
    for (int round = 0; round < rounds(10); ++round) {
      for (int32_t& value : column.read_write<int32_t>()) value += thread + 1;
    }
  });
  for (int thread = 0; thread < stress_threads; ++thread) {
    EXPECT_EQ(values(matrix.at(1, thread)), std::vector(rows, (thread + 1) * rounds(10)));
  }
}

TEST_P(EightThreads, WaitForAndTimeEachOthersSubmissions) {
  const Tensor total = Tensor::zeros(device(), i32, {500});
  std::vector<std::optional<Submission>> submissions(stress_threads);
  std::barrier turn(stress_threads);
  on_eight_threads([&](int thread) {
    Commands commands(device());
    for (int round = 0; round < rounds(10); ++round) {
      record_affine(commands, total, 1, 1);
      submissions[thread] = commands.submit({.timed = thread % 2 == 0});
      turn.arrive_and_wait();
      const Submission& untimed = *submissions[(thread + 1) % stress_threads | 1];
      untimed.wait();
      EXPECT_TRUE(untimed.is_done());
      EXPECT_GT(submissions[(thread + 2) % stress_threads & ~1]->seconds(), 0);
      turn.arrive_and_wait();
    }
  });
  EXPECT_EQ(values(total), std::vector(500, stress_threads * rounds(10)));
}

TEST_P(EightThreads, GetWrappedMemoryBackOnceTheirWorkIsDone) {
  const Tensor owner = Tensor::zeros(device(), i32, {stress_threads, 64});
  on_eight_threads([&](int thread) {
    int releases = 0;
    std::optional<Submission> submission;
    const auto release = [&] {
      ++releases;
      EXPECT_TRUE(submission->is_done());
      EXPECT_EQ(values(owner.at(0, thread)), std::vector(64, releases));
    };
    for (int round = 0; round < rounds(10); ++round) {
      const Tensor wrapped = Tensor::wrap(
          device(),
          {.data = owner.at(0, thread).data(), .dtype = i32, .shape = {64}, .release = release});
      Commands commands(device());
      record_affine(commands, wrapped, 1, 1);
      submission = commands.submit();
    }
    EXPECT_EQ(releases, rounds(10));
  });
}

}  // namespace
}  // namespace lanewise
