// The calls of <lanewise/tiles.h> that only C++ has. tests/python/test_tile_*.py cover the rest.

#include <vector>

#include <lanewise/tiles.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// The default device, and each kind of GPU.
std::vector<Device> tile_devices() {
  return {Device::open_default(), Device::open("check:sm_90a"), Device::open("check:sm_80"),
          Device::open("check:metal")};
}

TEST(Tiles, ThePartsOfTheColumnIndexAddUp) {
  for (const Device& device : tile_devices()) {
    for (const int count : {1, 40, 300}) {
      const Tensor out = poisoned(i32, {count}, device);
      launch(
          [&](Kernel& k) {
            const auto [base, offsets] = tiles::split_column_index(count);
            tiles::store(k.out("out", i32, {.alignment = 16}), {0}, base + offsets);
          },
          {1}, {{"out", out}});
      EXPECT_EQ(out.to_vector<int32_t>(), counting(count)) << device.name();
    }
  }
}

TEST(Tiles, FragmentsSeeTheScalarsAndViewsOfTheirPlace) {
  constexpr int side = 64;
  const KernelFunction kernel = [](Kernel& k) {
    const View out = k.out("out", f32, {.rank = 2});
    const Val ones = tiles::full({side, side}, Val(f16, 1));
    for (const tiles::Origin at : tiles::grid(out, {side, side})) {
      const Val first = cast(at.row, f32);
      tiles::with_fragments(tiles::dot(ones, ones), [=](const Fragments& sums) {
        sums.for_each_row([&](const HeldRow& row) {
          const Val index = at.row + row.index;
          sums.held().store(out[index], at.column, sums.get(row) + first, index < out.extent(0));
        });
      });
    }
  };
  for (const Device& device : tile_devices()) {
    const Tensor out = poisoned(f32, {side + 1, 3}, device);
    launch(kernel, {Grid::automatic()}, {{"out", out}});
    std::vector<float> expected(size_t{side} * 3, side);
    expected.insert(expected.end(), 3, 2 * side);
    EXPECT_EQ(out.to_vector<float>(), expected) << device.name();
  }
}

TEST(Tiles, FragmentsNeedAProductAndCannotUseATile) {
  const Tensor out = poisoned(f32, {16, 16});
  const auto error_with = [&](bool has_product) {
    return error_of(ErrorCode::invalid_kernel, [&] {
      launch(
          [&](Kernel& k) {
            const Val tile = tiles::load(k.inout("out", f32, {.rank = 2}), {0, 0}, {16, 16});
            tiles::with_fragments(has_product ? tiles::dot(tile, tile) : tile,
                                  [=](const Fragments&) { abs(tile); });
          },
          {1}, {{"out", out}});
    });
  };
  EXPECT_THAT(error_with(false), HasSubstr("needs a kernel that has a product"));
  EXPECT_THAT(error_with(true), HasSubstr("cannot use a tile"));
}

TEST(Tiles, AnIndexTypeOf64BitsWorks) {
  const KernelFunction kernel = [](Kernel& k) {
    k.index_type(i64);
    const View a = k.in("a", f32, {.rank = 2}), c = k.out("c", f32, {.rank = 2});
    for (const tiles::Origin at : tiles::grid(c, {32, 32})) {
      Var acc = cast(tiles::full({32, 32}, tiles::column_index(32) + at.column), f32);
      for (const Val i : tiles::pipeline(a.extent(1), 16))
        acc += tiles::dot(tiles::load(a, {at.row, i}, {32, 16}),
                          tiles::load(a, {i, at.column}, {16, 32}));
      tiles::store(c, {at.row, at.column}, acc);
    }
  };
  constexpr int64_t side = 40;
  for (const Device& device : tile_devices()) {
    const Tensor c = poisoned(f32, {side, side}, device);
    launch(
        kernel, {Grid::automatic()},
        {{"c", c}, {"a", Tensor::from(device, std::vector<float>(side * side, 1), {side, side})}});
    std::vector<float> expected(side * side);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<float>(side + i % side);
    EXPECT_EQ(c.to_vector<float>(), expected) << device.name();
  }
}

}  // namespace
}  // namespace lanewise
