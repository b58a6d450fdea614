#pragma once

#include <cstdint>
#include <span>

#include <lanewise/runtime/tensor.h>

namespace lanewise::engine {

/// Two arrays of words that kernels and the host both access in place: mapped pinned memory on
/// CUDA. Steps take turns, so the host uses one while the step in flight uses the other. With no
/// copy between them, the graphs of consecutive steps run back to back.
class Mailbox {
 public:
  Mailbox(const Device& device, int64_t words);

  int64_t capacity() const { return tensor_.extent(1); }
  /// i32 [2, capacity]
  const Tensor& tensor() const { return tensor_; }
  std::span<int32_t> on_host(int turn) const {
    return {static_cast<int32_t*>(tensor_.data()) + turn * capacity(),
            static_cast<size_t>(capacity())};
  }

 private:
  Tensor tensor_;
};

}  // namespace lanewise::engine
