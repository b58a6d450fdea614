#include "support/threads.h"

#include <latch>
#include <vector>

#include "base/thread.h"
#include "support/kernels.h"

namespace lanewise {

void on_eight_threads(const std::function<void(int)>& body) {
  std::latch start(stress_threads);
  std::vector<Thread> threads;
  for (int thread = 0; thread < stress_threads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(body(thread)) << "on thread " << thread;
    });
  }
}

void on_another_thread(const std::function<void()>& body) {
  const Thread thread([&] { EXPECT_NO_THROW(body()); });
}

int rounds(int usual) { return is_full_run() ? 20 * usual : usual; }

}  // namespace lanewise
