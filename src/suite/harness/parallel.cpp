#include "suite/harness/parallel.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <vector>

#include <sched.h>

#include "base/thread.h"

namespace lanewise::suite {

int host_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void on_threads(int workers, const std::function<void(int)>& body) {
  std::vector<std::exception_ptr> errors(workers);
  const auto work = [&](int worker) {
    try {
      body(worker);
    } catch (...) {
      errors[worker] = std::current_exception();
    }
  };
  {
    std::vector<Thread> threads;
    for (int worker = 1; worker < workers; ++worker)
      threads.emplace_back([&, worker] { work(worker); });
    work(0);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void in_parallel(int64_t count, const std::function<void(int64_t, int64_t)>& body, int64_t weight) {
  constexpr int64_t least_share = 1 << 18;
  const int64_t shares = std::min(count, count * weight / least_share);
  if (shares < 2) return body(0, count);
  const int workers = static_cast<int>(std::min<int64_t>(shares, host_cores()));
  on_threads(workers,
             [&](int worker) { body(count * worker / workers, count * (worker + 1) / workers); });
}

}  // namespace lanewise::suite
