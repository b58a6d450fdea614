#pragma once

#include "ops/attention/query_block.h"

namespace lanewise::ops {

/// The tile scheduler of `BlockSchedule::grid` and `BlockSchedule::ragged`: the query block of this
/// group. It declares "blocks", "section" and "sequences".
QueryBlock::Place place_of_group(Kernel& k, const AttentionSpec& spec,
                                 const AttentionInputs& inputs);

}  // namespace lanewise::ops
