#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <lanewise/base/error.h>
#include <lanewise/dsl.h>
#include <lanewise/ops/attention.h>

#include "ops/attention/mod.h"

namespace lanewise::ops {
namespace {

using testing::HasSubstr;

ScoreMod alibi(const Tensor& slopes, int offset) {
  return [&](Val score, Val /*b*/, Val h, Val q, Val kv) {
    return score + element_of(slopes, {h}) * (kv - q - offset);
  };
}

TEST(AttentionMods, ShareKernelsOnlyIfTheyComputeTheSame) {
  const Device device = Device::open_default();
  const auto form = [&](int64_t heads, int offset) {
    return ModForm{alibi(Tensor::empty(device, f32, {heads}), offset).program};
  };
  EXPECT_TRUE(form(4, 1) == form(8, 1));
  EXPECT_FALSE(form(4, 1) == form(4, 2));
  EXPECT_FALSE(form(4, 1) == ModForm{});
}

TEST(AttentionMods, OnlyASlopeTimesADistanceIsALinearBias) {
  const auto is_linear = [](auto function) {
    const ScoreMod mod = [&](Val s, Val /*b*/, Val h, Val q, Val kv) {
      return function(s, exp2(-h), q, kv);
    };
    return adds_linear_bias(*mod.program);
  };
  EXPECT_TRUE(is_linear([](Val s, Val m, Val q, Val kv) { return (kv - q) * m + s; }));
  EXPECT_TRUE(is_linear([](Val s, Val m, Val q, Val kv) { return s - m * abs(q - kv); }));
  EXPECT_FALSE(is_linear([](Val s, Val m, Val q, Val kv) { return m * (kv - q) - s; }));
  EXPECT_FALSE(is_linear([](Val s, Val m, Val q, Val kv) { return s + m * (kv - q + kv); }));
  EXPECT_FALSE(is_linear([](Val s, Val /*m*/, Val q, Val kv) { return s + s * (kv - q); }));
}

TEST(AttentionMods, RefuseWhatIsNotElementwise) {
  const Tensor matrix = Tensor::empty(Device::open_default(), boolean, {2, 2});
  const auto problem = [](const MaskMod::Function& function) -> std::string {
    try {
      const MaskMod mod(function);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(problem([&](Val, Val, Val q, Val) { return element_of(matrix, {q}); }),
              HasSubstr("takes 2 indices, not 1"));
  EXPECT_THAT(problem([](Val, Val, Val q, Val kv) {
                Var shown = Val(false);
                when(q > kv, [&] { shown = true; });
                return shown.get();
              }),
              HasSubstr("cannot use when"));
}

}  // namespace
}  // namespace lanewise::ops
