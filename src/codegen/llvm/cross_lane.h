#pragma once

#include "codegen/llvm/subgroup.h"

namespace lanewise::codegen::llvm {

/// A shuffle of 32-bit words, a ballot or a subgroup reduction.
Value emit_cross_lane(Subgroup& subgroup, ir::Id id);

}  // namespace lanewise::codegen::llvm
