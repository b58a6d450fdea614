// Loads and stores of views.

#include <fmt/format.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

using Memory = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(On, Memory, testing::ValuesIn(Memory::targets()), Memory::name_of_test);

enum class Mask : uint8_t { none, each_thread, each_element };
enum class Order : uint8_t { forward, backward, scattered };

struct Move {
  int width;
  Mask mask;
  Order order;
  bool aligned = true;
  CacheHint cache = CacheHint::normal;
};

constexpr int chunks = 120;  // Of `width` elements, one for each thread.
constexpr int row_length = chunks * 16 + 16;

template <class T>
T chunk_of(const T& thread, Order order) {
  if (order == Order::scattered) return thread * 7 % chunks;
  return order == Order::forward ? thread : chunks - 1 - thread;
}

/// The first subgroup is whole, and the others are not.
template <class T>
auto is_moved(const T& number) {
  return (number < 32) | (number % 3 != 0);
}

std::vector<Move> moves() {
  using enum Mask;
  using enum Order;
  std::vector<Move> list{{1, none, forward, true, CacheHint::streaming},
                         {1, each_thread, forward},
                         {1, each_thread, backward},
                         {1, each_thread, scattered, true, CacheHint::skip_local},
                         {2, each_element, scattered},
                         {3, each_thread, forward},
                         {4, each_element, forward},
                         {4, none, backward, false},
                         {8, each_thread, scattered, true, CacheHint::streaming}};
  for (int i = 0; is_full_run() && i < 27; ++i) {
    list.push_back({std::array{1, 6, 16}[i / 9], Mask(i / 3 % 3), Order(i % 3), i % 2 == 0});
  }
  return list;
}

/// Row 2i of y gets what move i loads, and row 2i + 1 what it stores.
void move_rows(Kernel& k, DType dtype, int threads) {
  k.threads(threads);
  const View x = k.in("x", dtype, {.alignment = 16});
  const View y = k.out("y", dtype, {.rank = 2, .alignment = 16});
  int row = 0;
  for (const Move& move : moves()) {
    const Val own = global_id() * move.width;
    const Val other = chunk_of(global_id(), move.order) * move.width + (move.aligned ? 0 : 1);
    std::optional<Operand> mask;
    if (move.mask == Mask::each_thread) mask.emplace(is_moved(global_id()));
    if (move.mask == Mask::each_element) mask.emplace(is_moved(own + iota(i32, move.width)));
    y[row++].store(own, x.load(other, {move.width, mask, 1, move.cache, move.aligned}));
    y[row++].store(other, x.load(own, {move.width}), {mask, move.cache, move.aligned});
  }
}

void check_moves(const Device& device, DType dtype, int threads) {
  std::vector<Bits> x;
  for (const int32_t value : random_below(INT32_MAX, row_length, 1)) {
    x.push_back(wrapped(dtype, value * Bits{0x9e3779b97f4a7c15} >> 1));
  }
  const std::vector<Move> list = moves();
  const Tensor y = poisoned(dtype, {2 * std::ssize(list), row_length}, device);
  const std::vector<Bits> untouched = download_bits(y.at(0, 0));
  launch([&](Kernel& k) { move_rows(k, dtype, threads); }, {chunks / threads},
         {{"x", upload_bits(dtype, x, device)}, {"y", y}});

  for (int i = 0; i < std::ssize(list); ++i) {
    const Move& move = list[i];
    std::vector<Bits> loaded = untouched;
    std::vector<Bits> stored = untouched;
    for (int own = 0; own < chunks * move.width; ++own) {
      const int thread = own / move.width;
      const int other =
          chunk_of(thread, move.order) * move.width + own % move.width + (move.aligned ? 0 : 1);
      const bool moved =
          move.mask == Mask::none || is_moved(move.mask == Mask::each_thread ? thread : own) != 0;
      loaded[own] = moved ? x[other] : (is_float(dtype) ? nearest(dtype, 1) : 1);
      if (moved) stored[other] = x[own];
    }
    SCOPED_TRACE(fmt::format("move {} of {} by {} threads", i, name_of(dtype), threads));
    EXPECT_EQ(download_bits(y.at(0, 2 * i)), loaded);
    EXPECT_EQ(download_bits(y.at(0, 2 * i + 1)), stored);
  }
}

TEST_P(Memory, MovesAnyWidthUnderAnyMask) {
  for (const DType dtype : all_dtypes) {
    const bool is_usual = dtype == boolean || dtype == f16 || dtype == f32 || dtype == i64;
    if (!is_usual && !is_full_run()) continue;
    for (const int threads : {1, 40}) check_moves(device(), dtype, threads);
  }
}

TEST_P(Memory, MaskedOffAddressesAreNotTouched) {
  const Tensor y = poisoned(i32, {3, 64}, device());
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", i32);
    const View out = k.out("y", i32, {.rank = 2});
    const Val far = k.scalar("far", i32);
    const Val first = thread_id() == 0;
    out[0].store(thread_id(), x.load(far + thread_id(), {.mask = far < 0}));
    out[1].store(thread_id(), x.load(far * (thread_id() & 1), {.mask = first, .fallback = -1}));
    out[2].store(thread_id(), x.load(far, {.mask = far < 0, .fallback = thread_id()}));
    out[0].store(far + thread_id(), 1, {.mask = far < thread_id()});
  };
  launch(kernel, {1}, {{"x", upload<int32_t>({7}, device())}, {"y", y}, {"far", 1 << 30}});
  std::vector<int32_t> only_first(64, -1);
  only_first[0] = 7;
  EXPECT_THAT(y.at(0, 0).to_vector<int32_t>(), Each(0));
  EXPECT_EQ(y.at(0, 1).to_vector<int32_t>(), only_first);
  EXPECT_EQ(y.at(0, 2).to_vector<int32_t>(), counting(64));
}

TEST_P(Memory, FollowsAByteThatWrappedBeforeItBecameAnIndex) {
  const Tensor y = poisoned(i32, {64}, device());
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const Val index = cast(cast(thread_id(), i8) + 100, i32) + 128;
    k.out("y", i32).store(thread_id(), k.in("x", i32).load(index));
  };
  launch(kernel, {1}, {{"x", upload(counting(512), device())}, {"y", y}});
  std::vector<int32_t> expected = counting(64, 228);
  for (int32_t& index : expected) index %= 256;
  EXPECT_EQ(y.to_vector<int32_t>(), expected);
}

TEST_P(Memory, FollowsAnIndexThatWrappedBeforeItWasWidened) {
  const Tensor y = poisoned(i32, {3, 32}, device());
  const auto kernel = [](Kernel& k) {
    k.threads(32);
    k.index_type(i64);
    const View x = k.in("x", i32);
    const View out = k.out("y", i32, {.rank = 2});
    const auto unwrapped = [](const Val& narrow) { return cast(narrow, i64) - INT32_MIN; };
    const auto load = [&](const Val& i) { return x.load(i, {.mask = (i >= 0) & (i < 32)}); };
    const Val from_lane_5 = unwrapped(thread_id() + (INT32_MAX - 4));
    out[0].store(thread_id(), load(from_lane_5));
    out[1].store(thread_id(), load(31 - from_lane_5));
    const Val from_lane_16 = unwrapped(2 * thread_id() + (INT32_MAX - 31)) - to_index(thread_id());
    out[2].store(thread_id(), cast(from_lane_16 >> 31, i32));
  };
  launch(kernel, {1}, {{"x", upload(counting(32, 100), device())}, {"y", y}});
  std::vector<int32_t> expected(3 * 32);
  for (int lane = 0; lane < 32; ++lane) {
    expected[lane] = lane < 5 ? 0 : 100 + lane - 5;
    expected[32 + lane] = lane < 5 ? 0 : 131 - (lane - 5);
    expected[64 + lane] = lane < 16 ? 1 : -1;
  }
  EXPECT_EQ(y.to_vector<int32_t>(), expected);
}

TEST(Views, ReadAnyNonZeroByteAsTrue) {
  const Tensor y = poisoned(u8, {4});
  const auto kernel = [](Kernel& k) {
    k.threads(4);
    k.out("y", boolean).store(thread_id(), !k.in("x", boolean).load(thread_id()));
  };
  launch(kernel, {1},
         {{"x", upload<uint8_t>({0, 1, 2, 255}).viewed_as(boolean)}, {"y", y.viewed_as(boolean)}});
  EXPECT_THAT(y.to_vector<uint8_t>(), ElementsAre(1, 0, 0, 0));
}

TEST(Views, FollowStridesOfAnySignWithEitherIndexType) {
  constexpr int count = 3 * 5 * 7 * 4;
  const Tensor whole = upload(counting(count)).reshaped({4, 7, 3, 5});
  const Tensor x = whole.permuted({2, 3, 1, 0}).flipped(1).flipped(3);
  std::vector<int32_t> expected;
  for (int i = 0; i < count; ++i) {
    expected.push_back((3 - i % 4) * 105 + i / 4 % 7 * 15 + i / 140 * 5 + 4 - i / 28 % 5);
  }
  for (const DType index_type : {i32, i64}) {
    const Tensor y = poisoned(i32, {3, count / 4, 4});
    const auto kernel = [&](Kernel& k) {
      k.index_type(index_type);
      const View in = k.in("x", i32, {.rank = 4, .layout = Layout::strided});
      const View out = k.out("y", i32, {.rank = 3, .layout = Layout::strided});
      const Val row = global_id();
      return_if(row >= in.row_count());
      const Val inner = cast(row % 7, u8);
      out[0][row].store(0, in.row(row).load(0, {.width = 4}));
      out[1][row].store(0, in.row(row / 7, 2)[inner].load(0, {.width = 4}));
      out[2][row].store(0, in[row / 35][row / 7 % 5][inner].load(Val(u64, 0), {.width = 4}));
    };
    launch(kernel, {3, 50}, {{"x", x}, {"y", y.flipped(0)}});
    for (int i = 0; i < 3; ++i) EXPECT_EQ(y.at(0, i).to_vector<int32_t>(), expected);
  }
}

TEST(Views, RowDividesByAnyExtentUpToTheLargestIndex) {
  for (const DType index_type : {i32, i64}) {
    const KernelFunction kernel = [&](Kernel& k) {
      k.index_type(index_type);
      k.threads(2);
      const View x = k.in("x", i32, {.rank = 3, .layout = Layout::strided});
      const Val row = (k.scalar("outer", index_type) + to_index(thread_id())) * x.extent(1);
      k.out("y", i32).store(thread_id(), x.row(row + to_index(thread_id()) - 1).load(0));
    };
    const int64_t largest = index_type == i32 ? 700'000'000 : int64_t{1} << 50;
    for (const int64_t extent : {int64_t{1}, int64_t{7}, int64_t{65536}, int64_t{65537}, largest}) {
      const Tensor x = upload(counting(3)).strided({3, extent, 1}, {1, 0, 0});
      const Tensor y = poisoned(i32, {2});
      launch(kernel, {1}, {{"x", x}, {"y", y}, {"outer", 1}});
      EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(0, 2)) << extent;
    }
  }
}

TEST(Views, KnowTheirShape) {
  const Tensor y = poisoned(i32, {8});
  const auto kernel = [](Kernel& k) {
    k.threads(1);
    const View x = k.in("x", f16, {.rank = 3, .layout = Layout::rows});
    const View array = k.shared("array", f32, {3, 5});
    k.out("y", i32).store(0, pack({x.extent(0), x.extent(-1), x.stride(1), x.size(), x[0].size(),
                                   x.row_count(), k.in("flat", u8).extent(0), array.stride(0)}));
  };
  const Tensor x = poisoned(f16, {2, 3, 10}).slice(2, 1, 5);
  launch(kernel, {1}, {{"x", x}, {"flat", poisoned(u8, {3, 3})}, {"y", y}});
  EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(2, 4, 10, 24, 12, 6, 9, 5));
}

TEST(Views, LoadsAndStoresKeepTheirOrder) {
  const Tensor x = upload(counting(64));
  const auto kernel = [](Kernel& k) {
    k.threads(32);
    const View in = k.in("in", i32);
    const View out = k.out("out", i32, {.may_alias = "in"});
    const Val before = in.load(thread_id());
    out.store(thread_id(), before * 10);
    out.store(thread_id() + 32, in.load(thread_id()) + before);
  };
  launch(kernel, {1}, {{"in", x}, {"out", x}});
  const std::vector<int32_t> result = x.to_vector<int32_t>();
  for (int i = 0; i < 64; ++i) EXPECT_EQ(result[i], i < 32 ? 10 * i : 11 * (i - 32));
}

}  // namespace
}  // namespace lanewise
