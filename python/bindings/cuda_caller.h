#pragma once

#include <vector>

#include <lanewise/runtime/commands.h>

#include "bindings/dlpack.h"

namespace lanewise::python {

/// Submits one call on the current CUDA stream of the library that owns the call's first CUDA
/// array.
class CudaCaller {
 public:
  explicit CudaCaller(const ForeignArray& first);

  const Kind& kind() const { return kind_; }
  int gpu() const { return gpu_; }

  /// Notes another of the call's CUDA arrays.
  void add(const ForeignArray& array);
  bool is_capturing(const Device& device) const;
  /// Submits on that stream, after waiting for the other arrays' streams. It does not need the GIL.
  void submit(Commands& commands) const;

 private:
  const Kind& kind_;
  int gpu_;
  void* stream_;
  std::vector<void*> other_streams_;
  /// Whether to wait for the work on the host, because some library may reuse an array's memory
  /// without ordering that after `stream_`.
  bool must_wait_;
};

}  // namespace lanewise::python
