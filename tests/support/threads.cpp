#include "support/threads.h"

#include <latch>
#include <thread>
#include <vector>

#include "support/kernels.h"

namespace lanewise {

void on_eight_threads(const std::function<void(int)>& body) {
  std::latch start(stress_threads);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < stress_threads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(body(thread)) << "on thread " << thread;
    });
  }
}

void on_another_thread(const std::function<void()>& body) {
  std::thread([&] { EXPECT_NO_THROW(body()); }).join();
}

int rounds(int usual) { return is_full_run() ? 20 * usual : usual; }

}  // namespace lanewise
