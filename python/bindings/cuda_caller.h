#pragma once

#include <utility>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "bindings/dlpack.h"

namespace lanewise::python {

/// Fits one call into the stream and the allocator of the library that its first CUDA array is of.
class CudaCaller {
 public:
  explicit CudaCaller(const ForeignArray& first);

  /// Notes another of the call's CUDA arrays.
  void add(const ForeignArray& array);

  /// They take the GIL themselves, and this must outlive them.
  Allocators allocators(bool lends_results);
  /// It needs no GIL.
  void submit(Commands& commands) const;
  /// The library's own array, if the tensor came from the allocators. Otherwise it is null.
  nb::handle array_of(const Tensor& tensor) const;

 private:
  Tensor allocate(DType dtype, const Dims& shape);

  const Kind& kind_;
  int ordinal_;
  void* stream_;
  std::vector<void*> other_streams_;
  /// Whether a library may reuse an array's memory without regard to `stream_`.
  bool must_wait_;
  std::vector<std::pair<Tensor, nb::object>> lent_;
};

}  // namespace lanewise::python
