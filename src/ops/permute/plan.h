#pragma once

#include <cstdint>

#include "ops/permute/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

CopyPiecesSpec plan_pieces(const Tuning& tuning, const CopyViews& views, int words);
CopyRowsSpec plan_rows_copy(const Tuning& tuning, const CopyViews& views, Layout layout);

/// For matrices of `rows` by `columns` elements of `words` each. Its square may not divide them.
TransposeSpec plan_transpose(const Tuning& tuning, const CopyViews& views, int words, int64_t rows,
                             int64_t columns, bool allows_squares);

}  // namespace lanewise::ops
