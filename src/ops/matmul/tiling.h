#pragma once

#include "ops/matmul/plan.h"

namespace lanewise::ops {

/// How a product is cut into jobs.
struct Tiling {
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int64_t splits = 1;
  int cluster = 1;
};

Tiling choose_tiling(const Target& target, MatrixUnit unit, const ProductSpec& product,
                     const ProductFacts& facts);

}  // namespace lanewise::ops
