#pragma once

#include <optional>

#include "codegen/llvm/subgroup.h"

namespace lanewise::codegen::llvm {

/// A load or a store. Lanes whose addresses follow each other make one vector access, without a
/// mask whenever all of them are active; any others go one at a time.
Value emit_access(Subgroup& subgroup, ir::Id id);

/// `count` pieces of memory of `width` elements each.
struct Pieces {
  Value base;
  DType dtype;
  int width = 1;
  int count = 1;
  std::optional<Value> indices;  ///< Of each piece's first element. If absent, they are adjacent.
  std::optional<Value> mask;     ///< One bool for each piece.
};

/// Loads the pieces, with `value` for those that are masked off, or else stores `value` to them.
Value move_pieces(Subgroup& subgroup, const Pieces& pieces, const Value& value, bool loads);

/// For the first lane alone, which is enough for advice.
void emit_prefetch(Subgroup& subgroup, ir::Id id);

}  // namespace lanewise::codegen::llvm
