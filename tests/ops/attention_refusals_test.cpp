#include <limits>

#include <gtest/gtest.h>

#include <lanewise/dsl.h>
#include <lanewise/ops/attention.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

class AttentionRefuses : public testing::Test {
 protected:
  Tensor make(const Dims& shape, DType dtype = f32) const {
    return Tensor::empty(device, dtype, shape);
  }

  /// A good call must be refused with this message once `change` has altered its arguments.
  void expect(const std::string& message, const std::function<void()>& change) {
    q = make({1, 4, 3, 8});
    k = make({1, 2, 5, 8});
    v = make({1, 2, 5, 8});
    out = make({1, 4, 3, 8});
    options = {};
    change();
    Commands commands(device);
    EXPECT_THAT(refusal_of([&] { attention(commands, q, k, v, out, options); }),
                AllOf(testing::StartsWith("attention: "), HasSubstr(message)));
    EXPECT_TRUE(commands.kernels().empty());
  }

  Device device = Device::open_default();
  Tensor q;
  Tensor k;
  Tensor v;
  Tensor out;
  AttentionOptions options;
};

TEST_F(AttentionRefuses, WrongDtypes) {
  expect("'v' is undefined", [&] { v = {}; });
  expect("'q' has the dtype f64, but must be f32, f16 or bf16", [&] { q = make(q.shape(), f64); });
  expect("'k' has the dtype bf16, but must be f32", [&] { k = make(k.shape(), bf16); });
  expect("'out' has the dtype f16, but must be f32", [&] { out = make(out.shape(), f16); });
  expect("'mask' has the dtype u8, but must be bool", [&] { options.mask = make({5}, u8); });
  expect("'sinks' has the dtype i32", [&] { options.sinks = make({4}, i32); });
  expect("'lengths' has the dtype i64, but must be i32", [&] { options.lengths = make({1}, i64); });
  expect("'pages' has the dtype u32", [&] { options.pages = make({1, 2}, u32); });
  expect("'packed_keys.starts' has the dtype i64", [&] { options.packed_keys = {make({2}, i64)}; });
  expect("'log_sum_exp' has the dtype f16", [&] { options.log_sum_exp = make({1, 4, 3}, f16); });
}

TEST_F(AttentionRefuses, WrongShapes) {
  expect("must be [batch, heads, queries, head size]", [&] { q = make({4, 3, 8}); });
  expect("last extent must be from 1 to 576", [&] { q = make({1, 4, 3, 577}); });
  expect("'v' has the shape [1, 2, 5, 0]", [&] { v = make({1, 2, 5, 0}); });
  expect("but must have [1, 2, 5, 8]", [&] { k = make({1, 2, 5, 16}); });
  expect("but must have [1, 2, 5, 8]", [&] { v = make({1, 2, 6, 8}); });
  expect("'q' has 4 heads, but must have a multiple of the 3", [&] { k = v = make({1, 3, 5, 8}); });
  expect("a multiple of the 0", [&] { k = v = make({1, 0, 5, 8}); });
  expect("'k' has 2 sequences, but must have the 1", [&] { k = v = make({2, 2, 5, 8}); });
  expect("but must have [1, 4, 3, 16]", [&] { v = make({1, 2, 5, 16}); });
  expect("must broadcast to [1, 4, 3, 5]", [&] { options.mask = make({5, 3}); });
  expect("'sinks' has the shape [2], but must have [4]", [&] { options.sinks = make({2}); });
  expect("'lengths' has the shape [2]", [&] { options.lengths = make({2}, i32); });
  expect("but must have [1, 4, 3]", [&] { options.log_sum_exp = make({1, 3, 4}); });
}

TEST_F(AttentionRefuses, WrongNumbers) {
  using Limits = std::numeric_limits<float>;
  expect("window is 0, but must be at least 1", [&] { options.window = 0; });
  for (const float value : {0.0F, -1.0F, Limits::quiet_NaN(), Limits::infinity()}) {
    expect("scale is", [&] { options.scale = value; });
    expect("softcap is", [&] { options.softcap = value; });
  }
}

TEST_F(AttentionRefuses, TooManyPositions) {
  const Tensor endless = make({8}).broadcast_to({1, 2, 1 << 30, 8});
  expect("the number of queries is 1073741824", [&] { q = endless; });
  expect("the capacity of 'k' is 1073741824", [&] { k = v = endless; });
  expect("the capacity of a row of 'pages' is 1342177280",
         [&] { options.pages = make({1}, i32).broadcast_to({1, 1 << 28}); });
}

TEST_F(AttentionRefuses, WrongCaches) {
  expect("must be [sequences, pages of each]", [&] { options.pages = make({2}, i32); });
  expect("'pages' has the shape [2, 2]", [&] { options.pages = make({2, 2}, i32); });
  expect("it must have a page", [&] {
    k = v = make({0, 2, 5, 8});
    options.pages = make({1, 2}, i32);
  });
  expect("give only one",
         [&] { options = {.pages = make({1, 2}, i32), .packed_keys = {make({2}, i32)}}; });
}

TEST_F(AttentionRefuses, WrongPackings) {
  const Tensor two = make({3}, i32);
  expect("must be [sequences + 1]", [&] { options.packed_queries = {make({0}, i32)}; });
  expect("packed_queries.longest is -1", [&] { options.packed_queries = {two, -1}; });
  expect("must be 0 without 'packed_keys.starts'", [&] { options.packed_keys.longest = 4; });
  expect("'packed_keys' has 2 sequences", [&] { options.packed_keys = {two}; });
  expect("'k' has 1 sequences, but must have the 2", [&] { options.packed_queries = {two}; });
  expect("'k' has a batch of 2", [&] {
    k = v = make({2, 2, 5, 8});
    options.packed_keys = {two};
  });
  expect("must broadcast to [2, 4, 2, 4]", [&] {
    options = {.mask = make({3, 5}), .packed_queries = {two, 2}, .packed_keys = {two, 4}};
  });
}

TEST_F(AttentionRefuses, Overlaps) {
  expect("'q' and 'out' overlap", [&] { out = q; });
  expect("'mask' and 'out' overlap", [&] { options.mask = out.slice(3, 0, 5); });
  expect("'mask_mod' and 'out' overlap", [&] {
    options.mask_mod = [&](Val b, Val h, Val i, Val j) {
      return element_of(out, {b, h, i, j}) > 0;
    };
  });
  expect("'out' and 'log_sum_exp' overlap", [&] { options.log_sum_exp = out.at(3, 0); });
  expect("'q' and 'log_sum_exp' overlap", [&] { options.log_sum_exp = q.at(3, 0); });
}

TEST_F(AttentionRefuses, NoEmptyResult) {
  Commands commands(device);
  const Tensor keys = make({1, 2, 5, 8});
  EXPECT_EQ(attention(commands, make({1, 4, 0, 8}), keys, make({1, 2, 5, 6})).shape(),
            (Dims{1, 4, 0, 6}));
  const Packing none{make({1}, i32)};
  attention(commands, make({1, 4, 3, 8}), keys, keys,
            {.packed_queries = none, .packed_keys = none});
  EXPECT_TRUE(commands.kernels().empty());
}

}  // namespace
}  // namespace lanewise
