#pragma once

#include <cstdint>

#include "ops/topk/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

struct TopkSize {
  int64_t rows = 1;
  int64_t length = 1;
  int64_t k = 1;
};

/// Whether to sort the rows whole, and keep their first k.
bool prefers_sorting(const Tuning& tuning, const TopkSize& size);

/// The length of the segments whose leaders thin a row out first, or 0 if that does not pay.
int segment_length(const Tuning& tuning, const TopkSize& size);

LeadersSpec plan_leaders(const Tuning& tuning, const TopkInput& x, int alignment, int segment);

struct SelectPlan {
  SelectSpec spec;
  int64_t splits = 1;  ///< With 1, a single launch does all.
  int64_t split_length = 1;
};

/// Completes `spec`, whose segments are already chosen. It `ranks` only if it was asked to, and
/// can.
SelectPlan plan_select(const Tuning& tuning, SelectSpec spec, const TopkSize& size);

}  // namespace lanewise::ops
