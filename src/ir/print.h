#pragma once

#include <string>

#include "ir/function.h"

namespace lanewise::ir {

/// The function for people to read. It shows no source locations, so equal kernels print alike.
std::string to_string(const Function& function);

/// As in "1.5", "thread_id" or "x.extent(0)".
std::string leaf_text(const Node& leaf, const Signature& signature);

}  // namespace lanewise::ir
