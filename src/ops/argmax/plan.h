#pragma once

#include <cstdint>

#include "ops/argmax/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

/// How the reduced axis is cut, so that few long rows still occupy the whole device.
struct Splits {
  int64_t count = 1;
  int64_t length = 1;
};

struct RowsPlan {
  RowsSpec spec;
  Splits splits;
};

struct ColumnsPlan {
  ExtremeSpec spec;
  Splits splits;
};

/// Each completes `base` for an input whose rows have `base.alignment`.
RowsPlan plan_rows(const Tuning& tuning, const ExtremeSpec& base, Layout layout, int64_t rows,
                   int64_t length);
ColumnsPlan plan_columns(const Tuning& tuning, const ExtremeSpec& base, int64_t matrices,
                         int64_t length, int64_t columns);

}  // namespace lanewise::ops
