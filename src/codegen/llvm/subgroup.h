#pragma once

#include <optional>
#include <vector>

#include <lanewise/ir/target.h>

#include "codegen/llvm/assembler.h"
#include "ir/analysis/interface.h"
#include "ir/analysis/uniformity.h"

namespace lanewise::codegen::llvm {

/// The state of the subgroup whose code is being written.
///
/// A value that its lanes agree on is held once. Any other is one vector with all the elements of
/// lane 0, then all those of lane 1, and so on.
struct Subgroup {
  Subgroup(const ir::Function& lowered, const Target& cpu);

  const ir::Function& function;
  const Target& target;
  const ir::Interface interface;
  const ir::Uniformity uniformity;
  /// Streaming stores ignore the order of fences and atomics, so a kernel with atomics has none.
  const bool may_stream;
  Assembler out;

  Value number = int32(0);    ///< Of the subgroup in its group.
  std::optional<Value> mask;  ///< The active lanes, unless all 32 are. At least one is.
  std::vector<Value> values;  ///< By id. For a variable, its address.
  /// By id: lane 0's value as a scalar of its own, for some values with a lane stride.
  std::vector<std::optional<Value>> first_lanes;

  /// 32 if the lanes' values may differ, and 1 otherwise.
  int lanes_of(ir::Id id) const { return uniformity[id].varies() ? subgroup_size : 1; }
  Shape shape_of(ir::Id id) const;

  /// A value for that many lanes: repeated if it is held once, or cut down to lane 0.
  Value get(ir::Id id, int lanes);
  /// Each lane's bool, repeated for its `width` elements.
  Value spread(const Value& lane_mask, int width);
  /// The active lanes for which the bool holds.
  Value active_where(const Value& condition);

  Value lane_numbers() const;
  Value thread_numbers();
  /// The first element of a view or an array.
  Value buffer(int symbol);

 private:
  Value leaf(const ir::Node& node, int lanes);
};

}  // namespace lanewise::codegen::llvm
