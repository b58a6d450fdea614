#pragma once

#include "ops/attention/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

/// The sizes and layout properties that choose a kernel, but are not compiled into it.
struct AttentionProblem {
  int64_t pairs = 1;  ///< Sequences times KV heads.
  int64_t rows = 0;   ///< The most per pair: queries times the GQA group size.
  int64_t keys = 0;   ///< The most that any query sees.
  int head_size = 0;
  int value_size = 0;
  int64_t results = 0;  ///< The output's elements. Each split takes as many of scratch.
  bool kv_allows_tma = true;
  bool has_finite_padding = false;
  int64_t kv_heads = 1;
  int64_t packed_rows = 0;  ///< With varlen queries: the rows of all sequences, for one KV head.
};

struct AttentionPlan {
  AttentionSpec spec;
  int64_t blocks = 0;            ///< The most query blocks of a pair.
  int64_t groups = 0;            ///< Along x.
  int64_t scheduled_blocks = 0;  ///< What the `BlockSchedule` calls `blocks`.
  int64_t section = 1;  ///< Pairs that are scheduled together, so that their K and V stay in L2.
  int64_t split_count = 1;
  int64_t split_keys = 0;        ///< The most keys of a split, or with shares of a pair.
  int64_t least_split_keys = 0;  ///< Those of a split or a share, unless the keys end sooner.
  int64_t partials = 1;          ///< The slots for partials.
};

/// Everything but how the work is divided among groups.
AttentionSpec choose_attention_tiles(const Tuning& tuning, const AttentionForm& form,
                                     const AttentionProblem& problem);
/// The shared memory of one group.
int shared_bytes_of(const AttentionSpec& spec);

AttentionPlan plan_attention(const Tuning& tuning, const AttentionForm& form,
                             const AttentionProblem& problem);

}  // namespace lanewise::ops
