#pragma once

#include <string>
#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// One argument of the emitted function.
struct Slot {
  int symbol = 0;
  Op source = Op::load;  ///< The leaf whose value it is, or `load` for a view's pointer.
  int axis = 0;
  DType dtype = u64;  ///< For a pointer, of the elements.
  int offset = 0;     ///< In the packed argument block, where each slot is aligned to its size.
  int size = 0;
  std::string name;

  bool is_pointer() const { return source == Op::load; }
};

struct Usage {
  bool is_read = false;
  bool is_written = false;
  /// Whether a compiler may assume that the memory changes through this symbol alone.
  bool is_exclusive = true;
};

/// What a launch passes to a function, and what the function does with it. Every view has a
/// pointer; extents, strides and scalars are passed only if they are used.
struct Interface {
  std::vector<Slot> slots;
  int argument_bytes = 0;
  std::vector<Usage> usage;  ///< By symbol: the read and write sets.

  const Slot& slot_of(const Node& leaf) const;
};

Interface interface_of(const Function& function);

/// The leaves that the function uses, in order of id.
std::vector<Id> used_leaves(const Function& function);

}  // namespace lanewise::ir
