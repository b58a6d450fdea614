#pragma once

#include <cstddef>
#include <vector>

#include "ir/analysis/interface.h"
#include "runtime/byte_range.h"

namespace lanewise::runtime {

class Binding;

/// The latest launches of a list that may all be running at once, and what they write.
class OverlapChain {
 public:
  /// Notes the launch that is the list's command number `position`, and says whether it may start
  /// before the one ahead of it has finished.
  bool add(size_t position, const ir::Interface& interface, const Binding& binding);
  void clear();

 private:
  std::vector<ByteRange> written_;
  size_t next_position_ = 0;  // At which a launch can join. None can at 0.
};

}  // namespace lanewise::runtime
