#include "bindings/cuda_caller.h"

#include <algorithm>

#include "runtime/device_state.h"

namespace lanewise::python {

CudaCaller::CudaCaller(const ForeignArray& first)
    : kind_(first.kind()),
      gpu_(*first.gpu()),
      stream_(first.stream()),
      must_wait_(!kind_.current_stream.is_valid()) {}

void CudaCaller::add(const ForeignArray& array) {
  if (array.kind().current_stream.is(kind_.current_stream)) return;
  void* stream = array.stream();
  must_wait_ = must_wait_ || stream != stream_ || !array.kind().current_stream.is_valid();
  if (stream != stream_ && std::ranges::count(other_streams_, stream) == 0) {
    other_streams_.push_back(stream);
  }
}

bool CudaCaller::is_capturing(const Device& device) const {
  return device.state().is_captured({.stream = stream_});
}

void CudaCaller::submit(Commands& commands) const {
  for (void* other : other_streams_) Commands(commands.device()).submit({.stream = other}).wait();
  const Submission submission = commands.submit({.stream = stream_});
  if (must_wait_) submission.wait();
}

}  // namespace lanewise::python
