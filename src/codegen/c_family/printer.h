#pragma once

#include <string>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// The source of a function whose vectors have been split.
std::string print_c(const ir::Function& function, const CDialect& dialect);

}  // namespace lanewise::codegen
