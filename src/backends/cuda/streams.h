#pragma once

#include <memory>

#include "backends/cuda/context.h"
#include "runtime/backend.h"

namespace lanewise::cuda {

/// The stream that is the device's queue, and its dealings with the caller's streams.
class CudaStreams final : public runtime::Streams {
 public:
  explicit CudaStreams(const Context& context);

  Handle own() const { return own_.get(); }
  /// Where work goes now. It needs the queue's lock.
  Handle current() const { return current_; }

  bool is_capturing(void* stream) const override;
  void divert(void* stream, bool follows_queue, const std::function<void()>& enqueue) override;
  void capture(void* stream, const runtime::Work& work, std::shared_ptr<void> token) override;
  void synchronize_all() const override;

 private:
  void make_wait(Handle waiting, Handle awaited) const;

  Context context_;
  std::shared_ptr<void> own_;
  std::shared_ptr<void> fence_;  ///< An event. A wait keeps the state that it found, so one serves.
  Handle current_;
};

}  // namespace lanewise::cuda
