#pragma once

#include <lanewise/ir/target.h>

#include "ir/function.h"

namespace lanewise::ir {

/// Rejects a function that breaks a limit of the target, or whose barriers some threads could
/// miss. Shared memory must have been placed. The builder has checked each node's types and the
/// visibility of its operands.
void verify(const Function& function, const Target& target);

}  // namespace lanewise::ir
