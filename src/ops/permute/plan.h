#pragma once

#include <cstdint>
#include <optional>

#include "ops/permute/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

CopyPiecesSpec plan_pieces(const Tuning& tuning, const CopyViews& views, int words);
CopyRowsSpec plan_rows_copy(const CopyViews& views, Layout layout);

/// For matrices of `rows` by `columns` elements of `words` each. Its square may not divide them.
TransposeSpec plan_transpose(const Tuning& tuning, const CopyViews& views, int words, int64_t rows,
                             int64_t columns, bool allows_squares);

/// The spec for a transposition of single words between `planes` rows and as many dense columns,
/// if it beats tiles.
std::optional<InterleaveSpec> plan_interleave(const Tuning& tuning, const CopyViews& views,
                                              int64_t planes, int64_t length, bool packs);

}  // namespace lanewise::ops
