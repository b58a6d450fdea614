#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// A constant whose C type is exactly `dtype`.
std::string c_literal(DType dtype, uint64_t bits);

/// As in "fma(a, b, c)".
std::string c_call(std::string_view function, const std::vector<CValue>& in);

/// A scalar op in C's own operators, with none of C's undefined overflow or silent promotion.
std::string c_operator(const ir::Node& node, const std::vector<CValue>& in);

}  // namespace lanewise::codegen
