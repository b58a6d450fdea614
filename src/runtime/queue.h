#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <lanewise/runtime/device.h>
#include <lanewise/runtime/submission.h>

#include "runtime/backend.h"

namespace lanewise::runtime {

/// What a `Submission` refers to.
class Completion {
 public:
  explicit Completion(Device on) : device(std::move(on)) {}

  Device device;
  std::unique_ptr<Event> start;  ///< Only if timed.
  std::unique_ptr<Event> end;    ///< Guarded by the queue's lock until it is set.
};

/// Puts the threads' submissions in one order.
///
/// An event costs as much host time as a small launch, and most submissions are never waited for.
/// So one gets its event only when asked, or when more work arrives while it is still held.
class Queue {
 public:
  explicit Queue(Backend& backend) : backend_(backend) {}

  /// Calls `enqueue` under the lock.
  Submission submit(const Device& device, SubmitOptions options,
                    const std::function<void()>& enqueue);
  const Event& end_of(Completion& completion);

  /// Enqueues work of the runtime's own and waits for it.
  void run(const Work& work);
  void synchronize() { run({}); }
  /// Copies device memory to the host, changes it there and copies it back, with no other work
  /// in between.
  void modify(const Copy& download, const std::function<void()>& change);

 private:
  void seal_latest();

  Backend& backend_;
  std::mutex mutex_;
  std::weak_ptr<Completion> latest_;
};

}  // namespace lanewise::runtime
