#pragma once

#include <optional>

#include "ir/builder.h"

namespace lanewise::ir {

/// A simpler way to compute a pure node, if there is one. It may instead swap the node's operands.
///
/// Beyond tidying, folding moves constants to the outside of integer sums, where back ends turn
/// them into address offsets, and takes elements straight from the vectors that they came from.
std::optional<Id> fold(Builder& builder, Node& node);

}  // namespace lanewise::ir
