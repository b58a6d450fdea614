#include <algorithm>
#include <random>
#include <set>

#include "runtime/layout.h"
#include "runtime/shorthand.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

Tensor numbered(const Dims& shape) { return upload(counting(shape.product())).reshaped(shape); }

/// The position in its buffer of each element, in row-major order.
std::vector<int64_t> positions_of(const Dims& shape, const Dims& strides, int64_t first) {
  std::vector<int64_t> positions{first};
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t position : positions) {
      for (int64_t i = 0; i < shape[axis]; ++i) longer.push_back(position + i * strides[axis]);
    }
    positions = std::move(longer);
  }
  return positions;
}

std::vector<int64_t> positions_of(const Tensor& view) {
  return positions_of(view.shape(), view.strides(), view.offset());
}

Tensor random_view(const Tensor& buffer, std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  Dims shape;
  Dims strides;
  for (int64_t rank = below(4); rank > 0; --rank) {
    shape.push_back(1 + below(4));
    strides.push_back(below(17) - 8);
  }
  return buffer.strided(shape, strides, buffer.size() / 2 + below(12));
}

TEST(TensorViews, PickTheElementsThatTheyName) {
  const Tensor x = numbered({2, 5});
  EXPECT_THAT(values(x.slice(-1, 1, 5, 3)), ElementsAre(1, 4, 6, 9));
  EXPECT_THAT(values(x.slice(1, 4, 5, INT64_MAX)), ElementsAre(4, 9));
  EXPECT_THAT(values(x.slice(0, 2, 2).flipped(0)), ElementsAre());
  EXPECT_THAT(values(x.at(1, 3).flipped(0)), ElementsAre(8, 3));
  EXPECT_THAT(values(x.slice(1, 0, 2).permuted({-1, 0})), ElementsAre(0, 5, 1, 6));
  EXPECT_THAT(values(x.slice(1, 0, 1).broadcast_to({1, 2, 2})), ElementsAre(0, 0, 5, 5));
  EXPECT_THAT(values(x.at(0, 1).strided({2, 2}, {-1, 1}, -1)), ElementsAre(4, 5, 3, 4));
  EXPECT_EQ(x.reshaped({-1, 2}).shape(), Dims({5, 2}));
  EXPECT_EQ(numbered({1, 1, 1, 1, 1, 1, 2, 3}).at(6, 1).shape(), Dims({1, 1, 1, 1, 1, 1, 3}));
}

TEST(TensorViews, ReadTheSameBitsAsAnotherDtype) {
  const Tensor x = numbered({2, 4}).slice(1, 2, 4);
  EXPECT_THAT(x.viewed_as(u16).to_vector<uint16_t>(), ElementsAre(2, 0, 3, 0, 6, 0, 7, 0));
  EXPECT_THAT(x.viewed_as(i64).to_vector<int64_t>(), ElementsAre(0x300000002, 0x700000006));
  for (const Tensor& unfit : {x.flipped(1), numbered({3}), numbered({4}).slice(0, 1, 3),
                              numbered({2, 3}).slice(1, 0, 2)}) {
    EXPECT_THAT(refusal_of([&] { unfit.viewed_as(i64); }), HasSubstr("no whole, aligned rows"));
  }
}

TEST(TensorViews, CannotLeaveTheirBuffer) {
  const Tensor x = numbered({2, 5});
  EXPECT_THAT(refusal_of([&] { x.slice(1, 0, 6); }), HasSubstr("within 0 to 5"));
  EXPECT_THAT(refusal_of([&] { x.slice(1, 0, 5, 0); }), HasSubstr("positive step"));
  EXPECT_THAT(refusal_of([&] { x.at(0, 2); }), HasSubstr("index 2 is outside axis 0"));
  EXPECT_THAT(refusal_of([&] { x.flipped(2); }), HasSubstr("from -2 to 1"));
  EXPECT_THAT(refusal_of([&] { x.permuted({0, 0}); }), HasSubstr("each axis"));
  EXPECT_THAT(refusal_of([&] { x.permuted({0}); }), HasSubstr("each axis"));
  EXPECT_THAT(refusal_of([&] { x.reshaped({3, -1}); }), HasSubstr("do not fill [3, -1]"));
  EXPECT_THAT(refusal_of([&] { x.broadcast_to({4, 5}); }), HasSubstr("cannot become"));
  EXPECT_THAT(refusal_of([&] { x.strided({11}, {1}); }), HasSubstr("leaves a buffer of 10"));
  EXPECT_THAT(refusal_of([&] { x.strided({2}, {-1}); }), HasSubstr("leaves a buffer"));
  EXPECT_THAT(refusal_of([&] { x.strided({1}, {1}, INT64_MAX); }), HasSubstr("leaves a buffer"));
  EXPECT_THAT(refusal_of([&] { x.strided({3}, {INT64_MIN}); }), HasSubstr("too large"));
}

/// The strides that would give these positions that shape, if any do.
bool has_strides(const std::vector<int64_t>& positions, const Dims& shape) {
  Dims strides = shape;
  for (int64_t axis = shape.size() - 1, step = 1; axis >= 0;
       step *= shape[static_cast<int>(axis--)]) {
    strides[static_cast<int>(axis)] = positions[step % std::ssize(positions)] - positions[0];
  }
  return positions_of(shape, strides, positions[0]) == positions;
}

TEST(TensorViews, ReshapeExactlyWhenStridesCanExpressIt) {
  const Tensor buffer = numbered({200});
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    const Tensor view = random_view(buffer, random);
    Dims shape;
    for (int64_t left = view.size(); left > 1;) {
      const auto extent = static_cast<int64_t>(1 + random() % left);
      if (left % extent != 0) continue;
      shape.push_back(extent);
      left /= extent;
    }
    if (has_strides(positions_of(view), shape)) {
      ASSERT_EQ(positions_of(view.reshaped(shape)), positions_of(view));
    } else {
      ASSERT_THAT(refusal_of([&] { view.reshaped(shape); }), HasSubstr("copy it first"));
    }
  }
}

TEST(Overlap, AgreesWithListingEveryByte) {
  const Tensor buffer = poisoned(u8, {800});
  const auto bytes_of = [](const Tensor& view) {
    std::set<int64_t> bytes;
    const int size = size_of(view.dtype());
    for (const int64_t position : positions_of(view)) {
      for (int i = 0; i < size; ++i) bytes.insert(position * size + i);
    }
    return bytes;
  };
  std::mt19937 random(2);
  for (int round = 0; round < 4000; ++round) {
    const Tensor a = random_view(buffer.viewed_as(unsigned_of_size(1 << round % 3)), random);
    const Tensor b = random_view(buffer.viewed_as(unsigned_of_size(1 << round % 2)), random);
    const std::set<int64_t> in_a = bytes_of(a);
    const bool meet = std::ranges::any_of(bytes_of(b), [&](int64_t i) { return in_a.contains(i); });
    ASSERT_EQ(runtime::overlap(a, b), meet) << "round " << round;
    const bool repeats = std::ssize(in_a) < a.size_bytes();
    ASSERT_TRUE(!repeats || runtime::overlaps_itself(a)) << "round " << round;
  }
}

TEST(Overlap, TellsLargeInterleavedViewsApart) {
  const Tensor x = Tensor::empty(Device::open_default(), f32, {1000, 1000, 2});
  EXPECT_FALSE(runtime::overlap(x.at(2, 0), x.at(2, 1)));
  EXPECT_FALSE(runtime::overlap(x.slice(1, 0, 500), x.slice(1, 500, 1000).flipped(0)));
  EXPECT_TRUE(runtime::overlap(x.slice(1, 0, 501), x.slice(1, 500, 1000)));
  EXPECT_FALSE(runtime::overlaps_itself(x.permuted({2, 0, 1}).flipped(1).slice(2, 0, 1000, 3)));
}

}  // namespace
}  // namespace lanewise
