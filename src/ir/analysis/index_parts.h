#pragma once

#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// For each node, whether the index of some access is computed from it, by way of arithmetic,
/// variables and loop counters.
std::vector<bool> find_index_parts(const Function& function);

}  // namespace lanewise::ir
