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

  /// For the child of a fork, which has this object but not its thread.
  void forget() { body_.reset(); }
  /// For the thread itself, which cannot be joined. The body must not use its captures afterwards.
  void detach();

 private:
  std::unique_ptr<std::function<void()>> body_;  // Null once it has been moved from.
  pthread_t handle_{};
};

/// A number that is higher in the child of a fork than it was in the parent.
int fork_generation();

}  // namespace lanewise
