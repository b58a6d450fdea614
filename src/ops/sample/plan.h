#pragma once

#include <cstdint>

#include "ops/sample/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

struct SamplePlan {
  LogitsSpec spec;
  int64_t splits = 1;  ///< With 1, a single launch does all.
  int64_t split_length = 1;
  int64_t part_length = 1;
  int draw_threads = subgroup_size;  ///< Of `sample_draw_kernel`.
};

/// Whether to select the top k first, which reads a row once, and to sample from those alone.
bool prefers_shortlist(const Tuning& tuning, int64_t top_k, int64_t length);

/// Both complete `spec`. The second is for the kernels that do each column by itself.
SamplePlan plan_sample(const Tuning& tuning, LogitsSpec spec, int64_t rows, int64_t length);
SamplePlan plan_columnwise(const Tuning& tuning, LogitsSpec spec, int64_t length);

}  // namespace lanewise::ops
