#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/resources.h"
#include "base/thread.h"

namespace lanewise {

/// A work-stealing pool of persistent threads, in which the caller is worker 0.
///
/// Each worker starts on the same share of every job, so that it finds the data in its own cache,
/// and then steals from the other shares. The caller never waits for a sleeping worker to wake.
class ThreadPool {
 public:
  /// Processes the items [first, last) on the worker with that index.
  using Job = std::function<void(int worker, int64_t first, int64_t last)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  /// Returns when all `count` items are done. One thread at a time may call it. If `is_brief`, the
  /// whole job runs on the calling thread.
  void run(int64_t count, const Job& job, bool is_brief = false);

 private:
  struct alignas(cache_line) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  /// A flag per worker, on its own cache line. One shared counter would bounce between the cores,
  /// twice per worker and job.
  struct alignas(cache_line) Presence {
    std::atomic<int> is_helping = 0;
  };

  void start_threads();
  /// On the first use after a fork, drops the handles of the parent's threads and returns true.
  bool forget_threads_of_parent();
  void serve(int worker);
  void work(int worker);
  void wake_all();

  std::vector<Share> shares_;
  std::vector<Presence> presences_;
  std::vector<Thread> threads_;
  int generation_ = fork_generation();
  alignas(cache_line) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<bool> is_open_ = false;  // Whether the job and the shares may be read.
  std::atomic<bool> stops_ = false;
  const Job* job_ = nullptr;
  int64_t bite_ = 1;
};

}  // namespace lanewise
