#include <gtest/gtest.h>

#include "ops/attention/plan.h"

namespace lanewise::ops {
namespace {

TEST(AttentionPlan, SplitsLessWhereEachSplitTakesMuchScratch) {
  // A packed batch's output may be far larger than what its longest sequence suggests.
  const Target target = Target::named("sm_90a");
  const ViewForm view{bf16};
  const AttentionForm form{.q = view, .kv = {view, view}, .output = {view}};
  const auto split_count = [&](int64_t results) {
    const AttentionProblem problem{
        .rows = 1, .keys = 32768, .head_size = 128, .value_size = 128, .results = results};
    return plan_attention(Tuning(target), form, problem).split_count;
  };
  EXPECT_EQ(split_count(128), 128);
  EXPECT_EQ(split_count(4 << 20), 4);
  EXPECT_EQ(split_count(32 << 20), 1);
}

/// Eight KV heads of Llama 3 8B, in pages.
AttentionPlan plan_for_pages(int page_size, int64_t sequences, int64_t longest, int64_t queries) {
  const Target target = Target::named("sm_90a");
  const ViewForm view{bf16};
  const AttentionForm form{
      .q = view,
      .varlen_queries = true,
      .kv = {.k = view, .v = view, .has_lengths = true, .page_size = page_size},
      .masks = {.causal = true},
      .output = {view},
      .gqa_group = 4};
  return plan_attention(Tuning(target), form,
                        {.pairs = 8 * sequences,
                         .rows = 4 * longest,
                         .keys = 131072,
                         .head_size = 128,
                         .value_size = 128,
                         .results = queries * 4096,
                         .kv_heads = 8,
                         .packed_rows = 4 * queries});
}

TEST(AttentionPlan, LoadsLargePagesByTma) {
  for (const int page_size : {16, 64, 96, 128, 256}) {
    EXPECT_EQ(plan_for_pages(page_size, 1, 512, 512).spec.pipeline.boxes, page_size % 64 == 0);
    EXPECT_EQ(plan_for_pages(page_size, 9, 1, 9).spec.pipeline.boxes, page_size % 64 == 0);
  }
}

TEST(AttentionPlan, SizesARaggedGridByAllQueries) {
  const AttentionPlan plan = plan_for_pages(128, 30, 2048, 2048);
  EXPECT_EQ(plan.groups, 8 * (30 + 2048 * 4 / 128));
  EXPECT_EQ(plan.split_count, 1);
  EXPECT_GT(plan_for_pages(128, 2, 128, 128).split_count, 1);
}

TEST(AttentionPlan, TakesTheSameScratchForAnyDecodingBatch) {
  EXPECT_EQ(plan_for_pages(128, 2, 1, 2).partials, 2 * Target::named("sm_90a").processors);
  EXPECT_EQ(plan_for_pages(128, 256, 1, 256).partials, 2 * Target::named("sm_90a").processors);
}

}  // namespace
}  // namespace lanewise::ops
