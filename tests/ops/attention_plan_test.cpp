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

}  // namespace
}  // namespace lanewise::ops
