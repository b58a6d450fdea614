#pragma once

#include "ir/function.h"

namespace lanewise::ir {

/// The shape of two tiles that are broadcast against each other, as in NumPy. It rejects shapes
/// that do not match, in the name of `op`.
Shape broadcast(const Function& function, int origin, std::string_view op, Shape a, Shape b);

/// The shape of a node's value, or for a write or a store, of what it moves. It rejects a tile as
/// the operand of an op that is not elementwise.
Shape shape_of(const Function& function, const Node& node);

}  // namespace lanewise::ir
