#pragma once

#include "ir/function.h"

namespace lanewise::ir {

/// Rejects a node whose operands, result or attributes break the rule of its op. The node need not
/// be in the function yet.
void check_types(const Function& function, const Node& node);

}  // namespace lanewise::ir
