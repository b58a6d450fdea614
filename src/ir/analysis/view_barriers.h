#pragma once

#include <set>

#include "ir/function.h"

namespace lanewise::ir {

/// The barriers, of groups and of subgroups, that may come between two accesses to a view that the
/// function writes. The others need to order only shared memory.
std::set<const Node*> barriers_that_order_views(const Function& function);

}  // namespace lanewise::ir
