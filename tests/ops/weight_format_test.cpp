// Formats of the user's own, and the activations that rounding to integers could spoil.

#include <cmath>

#include <lanewise/ops/linear.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// Four bytes for each bit of the codes, and no header.
BlockCoding plain(int bits) {
  return {.name = "plain",
          .bits = bits,
          .parts = {{u8, 4 * bits}},
          .code = [=](const BlockBytes& codes, const Val& i) {
            Var code = Val(0u);
            for (int bit = 0; bit < bits; ++bit)
              code |= ((codes[4 * bit + i / 8] >> (i % 8)) & 1) << bit;
            return code.get();
          }};
}

std::vector<float> product(const std::vector<float>& x, const PackedWeights& weights, bool simt) {
  Commands commands(weights.device());
  commands.set_tuning("simt", simt ? 1 : 0);
  const Tensor result = linear(commands, upload(x, weights.device()).reshaped({-1, 32}), weights);
  commands.submit();
  return result.to_vector<float>();
}

PackedWeights packed(const BlockCoding& coding, const std::vector<uint8_t>& bytes,
                     const Device& device = Device::open_default()) {
  Commands commands(device);
  PackedWeights weights =
      pack_weights(commands, WeightFormat(coding), {upload(bytes, device).reshaped({1, -1})});
  commands.submit();
  return weights;
}

TEST(WeightFormats, MayHaveAnyWidthOfCodeAndNoScale) {
  for (const int bits : {1, 7}) {
    BlockCoding coding = plain(bits);
    coding.zero = 1;
    std::vector<uint8_t> bytes;
    for (const int32_t byte : random_below(256, 4 * bits, bits)) bytes.push_back(byte);
    std::vector<float> expected(32, -1);
    for (int i = 0; i < 32 * bits; ++i)
      expected[i % 32] += static_cast<float>((bytes[i / 8] >> (i % 8) & 1) << (i / 32));

    std::vector<float> x = counting<float>(32, 96);  // It ends in 127, so it is not rounded.
    const float sum = std::inner_product(x.begin(), x.end(), expected.begin(), 0.F);
    const PackedWeights weights = packed(coding, bytes);
    for (const bool simt : {false, true}) EXPECT_THAT(product(x, weights, simt), ElementsAre(sum));
    std::vector<float> rows;
    for (int row = 0; row < 9; ++row) rows.insert(rows.end(), x.begin(), x.end());
    EXPECT_EQ(product(rows, packed(coding, bytes, Device::open("check:sm_90a")), true),
              std::vector(9, sum));
    Commands commands(weights.device());
    const Tensor floats = dequantize(commands, weights);
    commands.submit();
    EXPECT_EQ(floats.to_vector<float>(), expected);
  }
}

TEST(WeightFormats, KeepANanOrAnInfinityInItsOwnRowAndSurviveZerosAndTinyRows) {
  const PackedWeights ones = packed(plain(1), {255, 255, 255, 255});
  std::vector<float> x(4 * 32);
  x[5] = NAN;
  x[32 + 31] = INFINITY;
  x[3 * 32] = 1e-37F;
  for (const bool simt : {false, true}) {
    const std::vector<float> sums = product(x, ones, simt);
    EXPECT_TRUE(std::isnan(sums[0]));
    EXPECT_FALSE(std::isfinite(sums[1]));
    EXPECT_EQ(sums[2], 0);
    EXPECT_NEAR(sums[3], 0, 0x1p-120);
  }
}

TEST(WeightFormats, AreRefusedIfTheirNumbersDoNotFit) {
  const auto refusal_with = [](const std::function<void(BlockCoding&)>& change) {
    BlockCoding coding = plain(4);
    change(coding);
    return refusal_of([&] { const WeightFormat format(coding); });
  };
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.block = 48; }), HasSubstr("the block must"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.group = 64; }), HasSubstr("the group must"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.bits = 12; }), HasSubstr("a code must"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.bits = 16; }), HasSubstr("`level`"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.code = {}; }), HasSubstr("`code`"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.codes_at = 1; }),
              HasSubstr("within one of its parts"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.parts = {{u8, 8}, {u8, 8}}; }),
              HasSubstr("within one"));
  EXPECT_THAT(refusal_with([](BlockCoding& c) { c.parts.push_back({f32, 2}); }),
              HasSubstr("whole elements"));
  EXPECT_THAT(error_of(ErrorCode::unsupported, [] { WeightFormat::named("iq2_xs"); }),
              AllOf(HasSubstr("'iq2_xs'"), HasSubstr("q4_k")));
}

TEST(WeightFormats, NameAFunctionThatGivesTheWrongType) {
  BlockCoding coding = plain(1);
  coding.level = [](const Val& code) { return code; };
  const PackedWeights weights = packed(coding, {0, 0, 0, 0});
  Commands commands(weights.device());
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { dequantize(commands, weights); }),
              HasSubstr("'plain': a level must be an f32"));
  coding.code = [](const BlockBytes& /*codes*/, const Val& i) { return i; };
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { packed(coding, {0, 0, 0, 0}); }),
              HasSubstr("a code must be a u32"));
}

}  // namespace
}  // namespace lanewise
