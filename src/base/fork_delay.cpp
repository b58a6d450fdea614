#include "base/fork_delay.h"

#include <atomic>
#include <chrono>
#include <thread>

#include <pthread.h>

namespace lanewise {
namespace {

/// Atomics and polling, since a fork would copy a condition variable with its waiters.
struct ForkGate {
  std::atomic<int> delays = 0;
  std::atomic<int> forks = 0;
};

ForkGate& fork_gate() {
  static ForkGate gate;
  return gate;
}

void await_zero(const std::atomic<int>& count) {
  while (count > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace

ForkDelay::ForkDelay() {
  [[maybe_unused]] static const int watch = pthread_atfork(
      [] {
        ++fork_gate().forks;
        await_zero(fork_gate().delays);
      },
      [] { --fork_gate().forks; }, [] { fork_gate().forks = fork_gate().delays = 0; });
  ForkGate& gate = fork_gate();
  for (++gate.delays; gate.forks > 0; ++gate.delays) {
    --gate.delays;
    await_zero(gate.forks);
  }
}

ForkDelay::~ForkDelay() { --fork_gate().delays; }

}  // namespace lanewise
