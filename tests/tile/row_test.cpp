#include <lanewise/tile/row.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// Each element less the row's sum, from one team.
std::vector<float> less_the_sum(const std::vector<float>& x, const RowShape& shape, int threads) {
  const Tensor y = poisoned(f32, {std::ssize(x)});
  const auto kernel = [&](Kernel& k) {
    k.threads(threads);
    const View in = k.in("x", f32);
    const View out = k.out("y", f32);
    const Row row(shape, Val(0), in.size());
    const Row::Values held = row.hold([&](const RowChunk& chunk) { return chunk.load(in); });
    const Val total = row.reduce(held, {Combine::add, f32});
    row.for_each([&](const RowChunk& chunk) { chunk.store(out, held(chunk) - total); });
  };
  launch(kernel, {1}, {{"x", upload(x)}, {"y", y}});
  return y.to_vector<float>();
}

TEST(Row, GivesOneAlgorithmEveryShape) {
  const std::vector<float> x = counting<float>(300);
  const std::vector<float> expected = counting<float>(300, -299 * 150);
  EXPECT_EQ(less_the_sum(x, {.width = 8, .loops = true}, 1), expected);
  EXPECT_EQ(less_the_sum(x, {.team = 8, .width = 2, .chunks = 2, .loops = true}, 8), expected);
  EXPECT_EQ(less_the_sum(x, {.team = RowShape::whole_group, .width = 4}, 96), expected);
  EXPECT_EQ(less_the_sum(x, {.team = RowShape::whole_group, .width = 8, .is_striped = true}, 64),
            expected);
}

TEST(Row, AddsInTheSameOrderInStripes) {
  std::vector<float> x;
  for (const int32_t number : random_below(1 << 30, 128, 1))
    x.push_back(1e6F / static_cast<float>(number + 1));
  RowShape shape{.team = 16, .width = 4, .chunks = 2};
  const std::vector<float> adjacent = less_the_sum(x, shape, 16);
  shape.is_striped = true;
  EXPECT_EQ(less_the_sum(x, shape, 16), adjacent);
}

TEST(Row, RejectsStripesNarrowerThanAChunk) {
  const auto run = [] { less_the_sum({1}, {.team = 2, .width = 4, .is_striped = true}, 2); };
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, run), HasSubstr("in stripes"));
}

}  // namespace
}  // namespace lanewise
