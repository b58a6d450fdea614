#pragma once

#include <vector>

#include "codegen/llvm/assembler.h"
#include "ir/op.h"

namespace lanewise::codegen::llvm {

/// An elementwise op of the lowered IR, on scalars or on vectors of one length. `from` is the dtype
/// of the first operand, and `to` that of the result.
Value compute(Assembler& out, ir::Op op, DType from, DType to, const std::vector<Value>& in);

}  // namespace lanewise::codegen::llvm
