#pragma once

#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// For each node, whether it is one of `pending`, or can be reached from one of those by way of
/// operands and of `needs`, which has a list for each node.
std::vector<bool> find_needed(const Function& function, std::vector<Id> pending,
                              const std::vector<std::vector<Id>>& needs);

/// For each node, whether it is one of `pending` or one of those is computed from it, by way of
/// operands and assignments. The conditions around an assignment do not count.
std::vector<bool> find_inputs(const Function& function, std::vector<Id> pending);

}  // namespace lanewise::ir
