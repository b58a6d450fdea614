#pragma once

#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// `pack_weights` with `dequantize` and `embedding`, and `quantize`.
void add_weights_cases(std::vector<Case>& cases);

}  // namespace lanewise::suite
