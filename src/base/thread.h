#pragma once

#include <functional>
#include <memory>

#include <pthread.h>

namespace lanewise {

/// A thread that is joined when this is destroyed. Its stack is as large as a main thread's,
/// because LLVM and kernels run on it, and macOS gives a `std::thread` only 512 KiB.
class Thread {
 public:
  /// Throws `std::system_error` if no thread can be started. `body` must not throw.
  explicit Thread(std::function<void()> body);
  Thread(Thread&&) noexcept = default;
  Thread& operator=(Thread&&) = delete;
  ~Thread();

 private:
  std::unique_ptr<std::function<void()>> body_;  // Null once it has been moved from.
  pthread_t handle_{};
};

}  // namespace lanewise
