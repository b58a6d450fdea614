#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// `CDialect::intrinsic` for CUDA. The source must define `lanes` and `PTX`.
std::string cuda_intrinsic(const ir::Node& node, const std::vector<CValue>& in);

std::string_view ptx_scope(Scope scope);

}  // namespace lanewise::codegen
