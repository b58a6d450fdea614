#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// A constant whose C type is exactly `dtype`.
std::string c_literal(DType dtype, uint64_t bits);

/// A scalar op in C's own operators, with none of C's undefined overflow or silent promotion.
std::string c_operator(const ir::Node& node, const std::vector<CValue>& in);

}  // namespace lanewise::codegen
