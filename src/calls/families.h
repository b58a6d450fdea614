#pragma once

#include <vector>

#include <lanewise/ops/kv_cache.h>

#include "calls/call.h"

namespace lanewise::calls {

std::vector<Op> creation_ops();
std::vector<Op> elementwise_ops();
std::vector<Op> layout_ops();
std::vector<Op> ordering_ops();
std::vector<Op> product_ops();
std::vector<Op> rope_ops();
std::vector<Op> row_ops();
std::vector<Op> weights_ops();

/// "lengths", "ring" and "slots".
AppendKvOptions cache_places(Call& call);

}  // namespace lanewise::calls
