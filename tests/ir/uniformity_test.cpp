#include "ir/analysis/uniformity.h"

#include <gtest/gtest.h>

#include <lanewise/dsl.h>

#include "dsl/trace.h"

namespace lanewise {
namespace {

using ir::Agreement;

ir::Spread spread_of(const std::function<Val(const View&)>& make, int threads = 128) {
  const Target target = Target::named("cpu");
  dsl::Trace trace("test", target);
  trace.kernel().threads(threads);
  const ir::Id id = trace.unwrap(make(trace.kernel().inout("x", i32)));
  const ir::Function function = trace.finish();
  return ir::Uniformity(function)[id];
}

std::optional<int64_t> stride_of(const std::function<Val()>& make) {
  return spread_of([&](const View&) { return make(); }).lane_stride;
}

TEST(LaneStrides, FollowLinearArithmetic) {
  EXPECT_EQ(stride_of([] { return global_id(); }), 1);
  EXPECT_EQ(stride_of([] { return cast(global_id() * 4 + 3, i64); }), 4);
  EXPECT_EQ(stride_of([] { return group_id() - lane_id(); }), -1);
  EXPECT_EQ(stride_of([] { return (thread_id() << 3) + lane_id(); }), 9);
  EXPECT_EQ(stride_of([] { return thread_id() % 64; }), 1);
  EXPECT_EQ(stride_of([] { return thread_id() / 32; }), 0);
}

TEST(LaneStrides, AreUnknownWhereLanesMayWrap) {
  EXPECT_EQ(stride_of([] { return thread_id() % 16; }), std::nullopt);
  EXPECT_EQ(stride_of([] { return (thread_id() + 1) & 63; }), std::nullopt);
  EXPECT_EQ(stride_of([] { return (thread_id() + group_id()) >> 5; }), std::nullopt);
  EXPECT_EQ(stride_of([] { return thread_id() * group_id(); }), std::nullopt);
  EXPECT_EQ(stride_of([] { return cast(cast(thread_id(), u32) - 1, i64); }), std::nullopt);
  EXPECT_EQ(stride_of([] { return cast(cast(thread_id() + 250, u8), i32); }), std::nullopt);
}

TEST(LaneStrides, MayJumpWhereAnI32MayHaveOverflowedBeforeItWasWidened) {
  const auto may_jump = [](const std::function<Val()>& make) {
    return spread_of([&](const View&) { return make(); }).may_jump;
  };
  EXPECT_TRUE(may_jump([] { return cast(thread_id() + group_id(), i64) * 2 + 1; }));
  EXPECT_FALSE(may_jump([] { return cast(global_id(), i64) * 2 + 1; }));
  EXPECT_FALSE(may_jump([] { return cast(cast(thread_id() + group_id(), i64), i32); }));
}

TEST(Agreements, AreAsWideAsIsCertain) {
  using X = const View&;
  EXPECT_EQ(spread_of([](X x) { return x.load(group_id()); }).agreement, Agreement::group);
  EXPECT_EQ(spread_of([](X x) { return x.load(subgroup_id()); }).agreement, Agreement::subgroup);
  EXPECT_EQ(spread_of([](X) { return shuffle(thread_id(), 3); }).agreement, Agreement::subgroup);
  EXPECT_EQ(spread_of([](X) { return ballot(lane_id() > 1); }, 32).agreement, Agreement::group);
  EXPECT_EQ(spread_of([](X x) { return x.atomic_add(0, 1); }).agreement, Agreement::none);
  EXPECT_EQ(spread_of([](X x) { return x.atomic_add(0, 1); }, 1).agreement, Agreement::group);
}

TEST(Agreements, OfAVarAreNoWiderThanThatOfTheControlAroundItsWrites) {
  const auto count_to = [](const std::function<Val()>& stop) {
    return spread_of([&](const View&) {
             Var count = Val(0);
             for (const Val i : range(stop())) count += i;
             return count.get();
           })
        .agreement;
  };
  EXPECT_EQ(count_to([] { return group_id(); }), Agreement::group);
  EXPECT_EQ(count_to([] { return subgroup_id(); }), Agreement::subgroup);
  EXPECT_EQ(count_to([] { return lane_id(); }), Agreement::none);
}

}  // namespace
}  // namespace lanewise
