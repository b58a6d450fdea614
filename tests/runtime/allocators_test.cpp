// A list that takes its results and its scratch from the caller.

#include <lanewise/ops/sort.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

Allocators::Allocate noting_in(std::vector<Tensor>& lent) {
  return [&lent](DType dtype, const Dims& shape) {
    return lent.emplace_back(Tensor::empty(Device::open_default(), dtype, shape));
  };
}

TEST(Allocators, GiveAnOpItsResultAndItsScratch) {
  std::vector<int32_t> keys = random_below(1000, 20'000, 1);
  std::vector<Tensor> results;
  std::vector<Tensor> scratch;
  Commands commands(Device::open_default(), {noting_in(results), noting_in(scratch)});
  const Tensor sorted = sort(commands, upload(keys));
  commands.submit();
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(sorted.data(), results[0].data());
  EXPECT_FALSE(scratch.empty());
  std::ranges::sort(keys);
  EXPECT_EQ(sorted.to_vector<int32_t>(), keys);
}

TEST(Allocators, AreAskedForScratchOnlyIfNoneIsFree) {
  std::vector<Tensor> lent;
  Commands commands(Device::open_default(), {.scratch = noting_in(lent)});
  const void* first = commands.scratch(f32, {100}).data();
  const Tensor held = commands.scratch(i16, {50});
  EXPECT_EQ(held.data(), first);
  EXPECT_NE(commands.scratch(i16, {50}).data(), first);
  commands.zeroed_scratch(i32, {1});
  EXPECT_EQ(lent.size(), 2);
}

TEST(Allocators, AreRefusedWhatWasNotAskedFor) {
  const Tensor bytes = Tensor::empty(Device::open_default(), u8, {16});
  for (const Tensor& given :
       {Tensor(), bytes, bytes.slice(0, 0, 16, 2), bytes.slice(0, 0, 8).viewed_as(i8)}) {
    Commands commands(bytes.device(), {.results = [&](DType, const Dims&) { return given; }});
    EXPECT_THAT(refusal_of([&] { commands.allocate(u8, {8}); }), HasSubstr("u8 of shape [8]"));
  }
  const auto shifted = [&](DType, const Dims&) { return bytes.slice(0, 4, 12); };
  Commands commands(bytes.device(), {.scratch = shifted});
  EXPECT_THAT(refusal_of([&] { commands.scratch(u8, {8}); }), HasSubstr("not aligned to 64"));
}

}  // namespace
}  // namespace lanewise
