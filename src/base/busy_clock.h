#pragma once

#include <chrono>
#include <mutex>

namespace lanewise {

/// A clock that runs while any thread is at some work, so that parallel work counts once.
class BusyClock {
 public:
  /// Keeps the clock running while it lives.
  class Work {
   public:
    explicit Work(BusyClock& clock) : clock_(clock) { clock_.add_workers(1); }
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    ~Work() { clock_.add_workers(-1); }

   private:
    BusyClock& clock_;
  };

  double seconds() const {
    const std::lock_guard lock(mutex_);
    return std::chrono::duration<double>(total_at(Clock::now())).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::duration total_at(Clock::time_point now) const {
    return workers_ > 0 ? total_ + (now - latest_change_) : total_;
  }

  void add_workers(int count) {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    total_ = total_at(now);
    latest_change_ = now;
    workers_ += count;
  }

  mutable std::mutex mutex_;
  int workers_ = 0;
  Clock::duration total_{};  // Up to the latest change.
  Clock::time_point latest_change_;
};

}  // namespace lanewise
