#pragma once

#include <vector>

#include <lanewise/ir/target.h>

#include "codegen/llvm/assembler.h"
#include "ir/function.h"

namespace lanewise::codegen::llvm {

/// A `dot4` or a `look_up_bytes`, by the target's `byte_unit`. `in` has the values of its operands.
Value compute_on_bytes(Assembler& out, const Target& target, const ir::Function& function,
                       const ir::Node& node, const std::vector<Value>& in);

}  // namespace lanewise::codegen::llvm
