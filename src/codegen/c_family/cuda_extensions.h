#pragma once

#include <string>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// The inline PTX for a matrix op, a background copy, a phase barrier and the like.
std::string cuda_extension(const CExtension& call, const ir::Signature& signature);

}  // namespace lanewise::codegen
