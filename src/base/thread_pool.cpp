#include "base/thread_pool.h"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <system_error>
#include <utility>

namespace lanewise {
namespace {

/// Spins until `is_met` or until the time is up, and says whether it was met.
template <class Condition>
bool spin_until(const Condition& is_met) {
  // Longer than the gap between back-to-back launches, and far shorter than an OS time slice.
  constexpr std::chrono::microseconds patience{100};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_met()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }
  return true;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads), presences_(threads) { start_threads(); }

void ThreadPool::start_threads() {
  try {
    for (int worker = 1; worker < size(); ++worker) {
      threads_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the rest take their shares
  }
}

bool ThreadPool::forget_threads_of_parent() {
  if (std::exchange(generation_, fork_generation()) == fork_generation()) return false;
  for (Thread& thread : threads_) thread.forget();
  threads_.clear();
  for (Presence& presence : presences_)
    presence.is_helping = 0;  // A worker may have been active at the fork.
  return true;
}

ThreadPool::~ThreadPool() {
  forget_threads_of_parent();
  stops_ = true;
  wake_all();
  threads_.clear();
}

void ThreadPool::wake_all() {
  ++epoch_;
  epoch_.notify_all();
}

void ThreadPool::run(int64_t count, const Job& job, bool is_brief) {
  if (forget_threads_of_parent()) start_threads();
  if (count == 1 || is_brief || threads_.empty()) {
    job(0, 0, count);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // It also drains streaming stores.
    return;
  }
  constexpr int64_t bites_per_share = 16;
  const int64_t each = count / size();
  const int64_t extra = count % size();
  for (int64_t i = 0; i < size(); ++i) {
    shares_[i].next.store(i * each + std::min(i, extra), std::memory_order_relaxed);
    shares_[i].end = (i + 1) * each + std::min(i + 1, extra);
  }
  job_ = &job;
  bite_ = std::max<int64_t>(1, each / bites_per_share);
  is_open_ = true;
  wake_all();
  work(0);
  is_open_ = false;
  const auto is_away = [](const Presence& presence) { return presence.is_helping == 0; };
  if (spin_until([&] { return std::ranges::all_of(presences_, is_away); })) return;
  for (const Presence& presence : presences_) presence.is_helping.wait(1);
}

void ThreadPool::serve(int worker) {
  std::fesetenv(FE_DFL_ENV);
  for (uint32_t seen = 0;;) {
    if (!spin_until([&] { return epoch_ != seen; })) epoch_.wait(seen);
    seen = epoch_;
    if (stops_) return;
    std::atomic<int>& is_helping = presences_[worker].is_helping;
    is_helping = 1;
    if (is_open_) work(worker);
    is_helping = 0;
    is_helping.notify_one();
  }
}

void ThreadPool::work(int worker) {
  for (int i = 0; i < size(); ++i) {
    Share& share = shares_[(worker + i) % size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t first = share.next.fetch_add(bite_, std::memory_order_relaxed);
      if (first < share.end) (*job_)(worker, first, std::min(first + bite_, share.end));
    }
  }
}

}  // namespace lanewise
