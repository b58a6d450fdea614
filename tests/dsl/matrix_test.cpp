// The layouts of the matrix instructions.

#include <cmath>
#include <deque>

#include "dsl/extensions.h"

namespace lanewise {
namespace {

Val lane_row() { return lane_id() / 4; }
Val lane_column() { return lane_id() % 4 * 2; }

/// What a lane holds of the blocks of a matrix of this size, down then across.
Val load_blocks(const View& matrix, int rows, int columns, const Val& top = Val(0)) {
  const int width = 4 / size_of(matrix.dtype());
  std::vector<Val> blocks;
  for (int left = 0; left < columns; left += 4 * width) {
    for (int down = 0; down < rows; down += 8) {
      blocks.push_back(
          matrix[top + down + lane_row()].load(left + lane_id() % 4 * width, {.width = width}));
    }
  }
  return pack(blocks);
}

/// Stores two blocks of sums, one above the other.
void store_sums(const View& matrix, const Val& top, int left, const Val& sums) {
  for (int block = 0; block < 2; ++block) {
    matrix[top + 8 * block + lane_row()].store(left + lane_column(), subvector(sums, 2 * block, 2));
  }
}

/// 100 + a b^T.
std::vector<float> large_mma(const Tensor& a, const Tensor& b) {
  const auto kernel = [&](Kernel& k) {
    k.threads(32);
    const int depth = static_cast<int>(a.extent(1));
    const Val left = load_blocks(k.in("a", a.dtype(), aligned_matrix), 16, depth);
    const Val right = load_blocks(k.in("b", a.dtype(), aligned_matrix), 8, depth);
    store_sums(k.out("c", f32, aligned_matrix), Val(0), 0, mma(left, right, splat(100.F, 4)));
  };
  const Tensor c = poisoned(f32, {16, 8}, a.device());
  launch(kernel, {1}, {{"a", a}, {"b", b}, {"c", c}});
  return c.to_vector<float>();
}

std::vector<float> plus(std::vector<float> values, float addend) {
  for (float& value : values) value += addend;
  return values;
}

TEST(ExtensionsMma, MultipliesSixteenByEight) {
  const Device device = device_with(MatrixAtom::m16n8);
  for (const DType dtype : {f16, bf16, f32}) {
    const int depth = dtype == f32 ? 8 : 16;
    const IntegerMatrix a(16, depth, 1);
    const IntegerMatrix b(8, depth, 2);
    EXPECT_EQ(large_mma(upload_matrix(device, dtype, a), upload_matrix(device, dtype, b)),
              plus(product_of(a, b), 100))
        << name_of(dtype);
  }
}

TEST(ExtensionsMma, MultipliesBytesExactly) {
  const Device device = device_with(MatrixAtom::m16n8);
  const std::vector<int32_t> numbers = random_below(256, 24 * 32, 1);
  const std::vector<uint8_t> a(numbers.begin(), numbers.begin() + 16 * 32);
  const std::vector<int8_t> b(numbers.begin() + 16 * 32, numbers.end());
  const auto kernel = [&](Kernel& k) {
    k.threads(32);
    const Val left = load_blocks(k.in("a", u8, aligned_matrix), 16, 32);
    const Val right = load_blocks(k.in("b", i8, aligned_matrix), 8, 32);
    store_sums(k.out("c", i32, aligned_matrix), Val(0), 0, mma(left, right, splat(1 << 30, 4)));
  };
  const Tensor c = poisoned(i32, {16, 8}, device);
  launch(kernel, {1},
         {{"a", Tensor::from(device, a, {16, 32})},
          {"b", Tensor::from(device, b, {8, 32})},
          {"c", c}});
  std::vector<int32_t> expected(16 * 8, 1 << 30);
  for (int i = 0; i < 16 * 8 * 32; ++i) expected[i / 32] += a[i / 256 * 32 + i % 32] * b[i % 256];
  EXPECT_EQ(c.to_vector<int32_t>(), expected);
}

TEST(ExtensionsMma, TruncatesTf32) {
  const Device device = device_with(MatrixAtom::m16n8);
  const double kept = 1 + std::ldexp(1, -10);
  const double given = kept + std::ldexp(1, -10) - std::ldexp(1, -23);
  const auto constant = [&](int rows, double value) {
    return upload_matrix(device, f32, rows, 8, [&](int /*row*/, int /*column*/) { return value; });
  };
  EXPECT_THAT(large_mma(constant(16, given), constant(8, 1)), Each(100 + 8 * kept));
  EXPECT_THAT(large_mma(constant(16, 1), constant(8, -given)), Each(100 - 8 * kept));
}

TEST(ExtensionsMma, MultipliesEightByEight) {
  const Device device = device_with(MatrixAtom::m8n8);
  for (const DType dtype : {f16, bf16, f32}) {
    const auto kernel = [&](Kernel& k) {
      k.threads(32);
      const Val row = lane_id() / 2 % 4 + lane_id() / 16 * 4;
      const Val column = lane_id() % 2 * 2 + lane_id() / 8 % 2 * 4;
      const Val left = k.in("a", dtype, aligned_matrix)[row].load(column, {.width = 2});
      const Val right = k.in("b", dtype, aligned_matrix)[row].load(column, {.width = 2});
      k.out("c", f32, aligned_matrix)[row].store(column, mma(left, right, splat(100.F, 2)));
    };
    IntegerMatrix a(8, 8, 1);
    const IntegerMatrix b(8, 8, 2);
    if (dtype == f32) a.values[0] += std::ldexp(1, -14);  // Which TF32 would lose.
    const Tensor c = poisoned(f32, {8, 8}, device);
    launch(kernel, {1},
           {{"a", upload_matrix(device, dtype, a)},
            {"b", upload_matrix(device, dtype, b, true)},
            {"c", c}});
    EXPECT_EQ(c.to_vector<float>(), plus(product_of(a, b), 100)) << name_of(dtype);
  }
}

/// The rows of 8 elements that the lanes name are in an odd order.
constexpr int row_step = 7;

TEST(ExtensionsMatrices, LoadsBlocksAndTheirTransposes) {
  const Device device = device_with(&Target::has_async_copy);
  for (const int blocks : {1, 2, 4}) {
    for (const bool transposed : {false, true}) {
      const auto kernel = [&](Kernel& k) {
        k.threads(32);
        const View tile = k.shared("tile", u16, {256});
        tile.store(lane_id() * 8, cast(lane_id() * 8 + iota(i32, 8), u16));
        subgroup_barrier();
        k.out("y", u16).store(
            lane_id() * 2 * blocks,
            load_matrices(tile, lane_id() * row_step % 32 * 8, blocks, transposed));
      };
      const Tensor y = poisoned(u16, {64 * blocks}, device);
      launch(kernel, {1}, {{"y", y}});
      std::vector<uint16_t> expected;
      for (int lane = 0; lane < 32; ++lane) {
        for (int i = 0; i < 2 * blocks; ++i) {
          int row = lane / 4;
          int column = lane % 4 * 2 + i % 2;
          if (transposed) std::swap(row, column);
          expected.push_back((i / 2 * 8 + row) * row_step % 32 * 8 + column);
        }
      }
      EXPECT_EQ(y.to_vector<uint16_t>(), expected) << blocks << " " << transposed;
    }
  }
}

TEST(ExtensionsMatrices, StoresBlocks) {
  const Device device = device_with(&Target::has_async_units);
  for (const int blocks : {1, 2, 4}) {
    const auto kernel = [&](Kernel& k) {
      k.threads(32);
      const View tile = k.shared("tile", u16, {256});
      tile.store(lane_id() * 8, splat(Val(u16, 999), 8));
      subgroup_barrier();
      store_matrices(tile, lane_id() * row_step % 32 * 8,
                     cast(lane_id() * 8 + iota(i32, 2 * blocks), u16));
      subgroup_barrier();
      k.out("y", u16).store(lane_id() * 8, tile.load(lane_id() * 8, {.width = 8}));
    };
    const Tensor y = poisoned(u16, {256}, device);
    launch(kernel, {1}, {{"y", y}});
    std::vector<uint16_t> expected(256, 999);
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < 2 * blocks; ++i)
        expected[(i / 2 * 8 + lane / 4) * row_step % 32 * 8 + lane % 4 * 2 + i % 2] = lane * 8 + i;
    }
    EXPECT_EQ(y.to_vector<uint16_t>(), expected) << blocks;
  }
}

struct ProductCase {
  DType dtype = f16;
  int columns = 80;
  int depth = 64;
  int row_bytes = 128;
  bool transposes_a = false;
  bool transposes_b = false;
  bool holds_a = false;  ///< In registers.
  int skipped = 0;       ///< The depth at which the product starts.
};

/// Copies a matrix into panels. They have 8 more rows than it, which come first.
SharedMatrix stage(Kernel& k, const char* name, const Tensor& given, const ProductCase& how,
                   bool transposed) {
  const View matrix = k.in(name, how.dtype, aligned_matrix);
  const int rows = static_cast<int>(given.extent(0));
  const int columns = static_cast<int>(given.extent(1));
  const int across = how.row_bytes / 2;
  const int panels = (columns + across - 1) / across;
  const View array =
      k.shared(std::string(name) + "_tile", how.dtype, {panels * (rows + 8) * across});
  for (const Val i : range(thread_id() * 8, rows * columns, 128 * 8)) {
    const Val row = i / columns;
    const Val column = i % columns;
    const Val index = (column / across * (rows + 8) + 8 + row) * across + column % across;
    array.store(swizzled(index, how.dtype, how.row_bytes), matrix[row].load(column, {.width = 8}));
  }
  const int start = 8 * across + how.skipped * (transposed ? across : 1);
  return {array, start, rows + 8, how.row_bytes, transposed};
}

/// One product replaces the sums, and the same one again adds to them.
void multiply_twice(Kernel& k, const ProductCase& how, const Tensor& a, const Tensor& b) {
  k.threads(128);
  const Val top = subgroup_id() * 16;
  std::deque<Var> variables;
  std::vector<Var*> sums;
  for (int i = 0; i < how.columns / 8; ++i) sums.push_back(&variables.emplace_back(splat(7.F, 4)));
  const SharedMatrix right = stage(k, "b", b, how, how.transposes_b);
  const auto multiply = [&](const auto& left) {
    proxy_fence();
    barrier();
    for (const Val round : range(2))
      multiply_async(sums, left, right, {how.depth - how.skipped, round > 0});
    wait_for_multiplies();
  };
  if (how.holds_a) {
    Var words = bitcast(load_blocks(k.in("a", how.dtype, aligned_matrix), 16, how.depth, top), u32);
    multiply(std::vector{&words});
  } else {
    multiply(stage(k, "a", a, how, how.transposes_a));
  }
  const View c = k.out("c", f32, aligned_matrix);
  for (int i = 0; i < how.columns / 8; ++i) store_sums(c, top, 8 * i, *sums[i] * 0.5F);
}

void expect_product(const ProductCase& how) {
  const Device device = device_with(&Target::has_async_units);
  IntegerMatrix a(64, how.depth, 1);
  const IntegerMatrix b(how.columns, how.depth, 2);
  const Tensor left = upload_matrix(device, how.dtype, a, how.transposes_a);
  const Tensor right = upload_matrix(device, how.dtype, b, how.transposes_b);
  const Tensor c = poisoned(f32, {64, how.columns}, device);
  launch([&](Kernel& k) { multiply_twice(k, how, left, right); }, {1},
         {{"a", left}, {"b", right}, {"c", c}});
  for (int i = 0; i < 64 * how.skipped; ++i)
    a.values[i / how.skipped * how.depth + i % how.skipped] = 0;
  EXPECT_TRUE(c.to_vector<float>() == product_of(a, b))
      << how.columns << " columns, rows of " << how.row_bytes << " bytes, transposes "
      << how.transposes_a << how.transposes_b;
}

TEST(ExtensionsProducts, TakeEachRowSizeAndBothTransposesOverSeveralPanels) {
  for (const int row_bytes : {32, 64, 128}) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      expect_product({.depth = 128,
                      .row_bytes = row_bytes,
                      .transposes_a = transposes / 2 == 1,
                      .transposes_b = transposes % 2 == 1});
    }
  }
}

TEST(ExtensionsProducts, HaveFrom8To256Columns) {
  for (const int columns : {8, 80, 256}) {
    for (const bool transposes : {false, true})
      expect_product({.dtype = bf16, .columns = columns, .depth = 48, .transposes_b = transposes});
  }
}

TEST(ExtensionsProducts, TakeAFromRegisters) {
  expect_product({.holds_a = true});
  expect_product({.dtype = bf16, .row_bytes = 64, .transposes_b = true, .holds_a = true});
}

TEST(ExtensionsProducts, StartAlongARowIfTheyEndInTheSamePanel) {
  expect_product({.skipped = 16});
  expect_product({.transposes_b = true, .skipped = 32});
}

}  // namespace
}  // namespace lanewise
