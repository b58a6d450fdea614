#pragma once

#include <string>
#include <vector>

#include "codegen/c_family/dialect.h"

// The calls that ops become in Metal Shading Language.

namespace lanewise::codegen {

/// The definitions of those functions of our own that the calls below need in this kernel.
std::string metal_helpers(const ir::Function& function);

/// `CDialect::intrinsic`, but for barriers.
std::string metal_intrinsic(const ir::Function& function, const ir::Node& node,
                            const std::vector<CValue>& in);

/// The first operand points to an atomic type: `atomic_uint` for f32 in a shared array.
std::string metal_atomic(const ir::Node& node, const ir::Symbol& buffer, std::vector<CValue> in);

std::string metal_mma(const ir::Node& node, const std::vector<CValue>& in);

}  // namespace lanewise::codegen
