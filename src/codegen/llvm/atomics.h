#pragma once

#include "codegen/llvm/subgroup.h"

namespace lanewise::codegen::llvm {

/// An atomic, for each active lane in turn.
Value emit_atomic(Subgroup& subgroup, ir::Id id);

}  // namespace lanewise::codegen::llvm
