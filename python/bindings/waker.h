#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

namespace lanewise::python {

/// Wakes an event loop from any thread without the GIL (the self-pipe trick). One pipe serves any
/// number of waiters, each of which has a key.
class Waker {
 public:
  /// Throws `io` if the process has no file descriptors left.
  Waker();
  Waker(const Waker&) = delete;
  Waker& operator=(const Waker&) = delete;
  ~Waker();

  /// It is readable while there are keys to take.
  int fileno() const { return pipe_[0]; }
  void wake(int64_t key);
  std::vector<int64_t> take();

 private:
  std::array<int, 2> pipe_{};  // It holds one byte while there are keys, so no call on it blocks.
  std::mutex mutex_;
  std::vector<int64_t> keys_;
};

}  // namespace lanewise::python
