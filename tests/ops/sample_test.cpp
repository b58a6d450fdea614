// What a token depends on, and what it does not.

#include <gtest/gtest.h>

#include <lanewise/ops/random.h>
#include <lanewise/ops/sample.h>
#include <lanewise/runtime/graph.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

constexpr int64_t rows = 3;

Tensor random_logits(const Device& device = Device::open_default()) {
  Commands commands(device);
  Tensor logits = uniform(commands, f32, {rows, 1500}, {.low = -3, .high = 3});
  commands.submit();
  return logits;
}

std::vector<int64_t> drawn(const Tensor& logits, const SampleOptions& options, int64_t splits = 1) {
  Commands commands(logits.device());
  commands.set_tuning("sample.splits", splits);
  const Tensor tokens = sample(commands, logits, options);
  commands.submit();
  return tokens.to_vector<int64_t>();
}

TEST(Sample, DrawsAfreshInEachReplay) {
  const Tensor logits = random_logits();
  const Tensor counter = upload<uint64_t>({10});
  Commands commands(logits.device());
  const Tensor tokens = sample(
      commands, logits, {.top_p = 0.9, .seed = 7, .offset = counter, .advance_offset = true});
  const Graph graph(commands);
  std::vector<int64_t> last;
  for (int64_t replay = 0; replay < 3; ++replay) {
    graph.replay();
    EXPECT_NE(tokens.to_vector<int64_t>(), last);
    last = tokens.to_vector<int64_t>();
    EXPECT_EQ(last, drawn(logits, {.top_p = 0.9, .seed = 7, .offset = 10 + replay * rows}));
  }
  EXPECT_EQ(counter.item<uint64_t>(), 10 + 3 * rows);
}

TEST(Sample, ReadsItsSettingsInEachReplay) {
  const Tensor logits = random_logits();
  const Tensor top_k = upload<int32_t>({0});
  Commands commands(logits.device());
  const Tensor tokens = sample(commands, logits, {.top_k = top_k});
  const Graph graph(commands);
  for (const int32_t k : {1, 0, 40}) {
    top_k.write<int32_t>()[0] = k;
    graph.replay();
    EXPECT_EQ(tokens.to_vector<int64_t>(), drawn(logits, {.top_k = k})) << k;
  }
}

TEST(Sample, GivesARowWithItsOwnStreamTheSameTokenInAnyBatch) {
  const Tensor logits = random_logits();
  const Tensor offsets = upload<int32_t>({5, 0, 9});
  const std::vector<int64_t> together = drawn(
      logits, {.seed = upload<int64_t>({0, 1, 2}), .offset = offsets, .advance_offset = true});
  EXPECT_THAT(offsets.to_vector<int32_t>(), ElementsAre(6, 1, 10));
  for (int64_t row = 0; row < rows; ++row) {
    const int32_t offset = offsets.to_vector<int32_t>()[row] - 1;
    EXPECT_THAT(drawn(logits.at(0, row), {.seed = row, .offset = offset}),
                ElementsAre(together[row]));
  }
}

TEST(Sample, GivesTheSameTokensWithAnyLaunchAndOnAnyTarget) {
  const SampleOptions options{.temperature = 0.7, .top_k = 900, .top_p = 0.95, .min_p = 0.01};
  const std::vector<int64_t> expected = drawn(random_logits(), options);
  EXPECT_EQ(drawn(random_logits(), options, 4), expected);
  EXPECT_EQ(drawn(random_logits(Device::open("check:sm_90a")), options), expected);
  EXPECT_EQ(drawn(random_logits(Device::open("check:metal")), options, 2), expected);
}

TEST(Sample, SaysWhichSettingIsWrong) {
  EXPECT_THAT(refusal_of([] { drawn(random_logits(), {.top_p = 1.5}); }),
              HasSubstr("sample: top_p is 1.5, but must be from 0 to 1"));
  EXPECT_THAT(refusal_of([] { drawn(random_logits(), {.presence_penalty = 1}); }),
              AllOf(HasSubstr("presence_penalty"), HasSubstr("give generated_ids")));
}

}  // namespace
}  // namespace lanewise
