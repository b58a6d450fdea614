#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/llvm/subgroup.h"

namespace lanewise::codegen::llvm {

/// Writes nodes for one subgroup. Where its lanes may part ways, control flow narrows the mask,
/// and skips what no lane is left for.
class RegionEmitter {
 public:
  /// Writes the first or the second region of a node.
  using NestedEmitter = std::function<void(int)>;

  explicit RegionEmitter(Subgroup& subgroup) : subgroup_(subgroup), out_(subgroup.out) {}

  void emit(const ir::Region& region);
  void emit(ir::Id id);
  /// A node with regions, or a `break_if`.
  void emit_control(ir::Id id, const NestedEmitter& nested);

  /// The memory of a variable, which is the same in every phase.
  const Value& slot_of(ir::Id variable);

 private:
  Value value_of(ir::Id id);
  Value elementwise(const ir::Node& node, int lanes);
  Value pack(const ir::Node& node, int lanes);
  void write(ir::Id id, ir::Id variable, ir::Id value);

  void emit_when(const ir::Node& node, const NestedEmitter& nested);
  void emit_loop(ir::Id id, const NestedEmitter& nested);
  /// Takes out of the innermost loop the lanes for which `stays` is false.
  void stay_if(const Value& stays);
  Value negated(const Value& condition);

  Subgroup& subgroup_;
  Assembler& out_;
  std::vector<std::string> loop_exits_;
};

}  // namespace lanewise::codegen::llvm
