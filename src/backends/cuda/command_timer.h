#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/context.h"
#include "backends/cuda/nvrtc.h"
#include "runtime/backend.h"

namespace lanewise::cuda {

/// Times each command with events on either side of it, and removes two errors of that method.
///
/// - A short kernel ends before the host has launched the next, and the events would measure the
///   host. So a gate kernel holds the stream until the host has enqueued a whole batch, as
///   nvbench's blocking kernel does.
/// - An event takes a few microseconds of the stream's time. That is measured once, with empty
///   kernels, and subtracted.
///
/// What remains is the time that a command adds to a stream that never idles.
class CommandTimer {
 public:
  /// `mailbox` is a word of pinned memory. The context must be current in this and in `run`.
  CommandTimer(const Context& context, const Nvrtc& nvrtc, const std::string& target,
               std::shared_ptr<void> mailbox);

  /// See `Backend::run_timed`.
  std::vector<runtime::Interval> run(Handle stream, const runtime::Work& work);

 private:
  /// Calls `write(i)` for each i below `count`, between events and behind the gate, and waits.
  std::vector<runtime::Interval> run_batch(Handle stream, size_t count,
                                           const std::function<void(size_t)>& write);
  /// With no flag, it is an empty kernel.
  void launch_gate(Handle stream, void* flag) const;
  void calibrate(Handle stream);

  Context context_;
  std::shared_ptr<void> module_;
  Handle gate_ = nullptr;
  std::shared_ptr<void> flag_;
  std::vector<std::shared_ptr<void>> events_;
  bool is_calibrated_ = false;
  double event_seconds_ = 0;
  double empty_kernel_seconds_ = 0;
};

}  // namespace lanewise::cuda
