#include <bit>
#include <cmath>

#include "support/kernels.h"

namespace lanewise {
namespace {

using Row = std::vector<int32_t>;

/// Each thread turns its own 12 seeded words into a vector, as `on_host` does.
void check_rows(const std::function<Val(const Val&)>& on_device,
                const std::function<Row(const Row&)>& on_host) {
  constexpr int rows = 80;
  constexpr int width = 12;
  Row input = random_below(INT32_MAX, rows * width, 1);
  for (size_t i = 0; i < input.size(); i += 3) input[i] = ~input[i];
  Row expected;
  for (auto row = input.begin(); row != input.end(); row += width) {
    for (const int32_t value : on_host({row, row + width})) expected.push_back(value);
  }
  for (const int threads : {1, 40}) {
    const Tensor output = poisoned(i32, {std::ssize(expected)});
    const auto kernel = [&](Kernel& k) {
      k.threads(threads);
      const Val result = on_device(k.in("x", i32).load(global_id() * width, {.width = width}));
      k.out("y", i32).store(global_id() * result.width(), result);
    };
    launch(kernel, {rows / threads}, {{"x", upload(input)}, {"y", output}});
    EXPECT_EQ(output.to_vector<int32_t>(), expected) << threads << " threads";
  }
}

TEST(Vectors, ArePackedAndTakenApart) {
  check_rows(
      [](const Val& x) {
        const Val mixed = pack({x.element(7), subvector(x, 2, 3), Val(5), splat(x.element(0), 2)});
        return pack({swizzle(mixed, {6, 4, 0, 3, 3}), mixed, iota(i32, 3)});
      },
      [](const Row& x) {
        return Row{x[0], 5, x[7], x[4], x[4], x[7], x[2], x[3], x[4], 5, x[0], x[0], 0, 1, 2};
      });
}

TEST(Vectors, TakeScalarsAsCopies) {
  check_rows(
      [](const Val& x) {
        const Val three = subvector(x, 0, 3);
        Var held = three ^ x.element(4);
        when(x.element(5) % 2 == 0, [&] { held = x.element(6); });
        return pack({held, select(x.element(7) % 2 == 0, three, 9), select(three < 0, 1, 2),
                     x.element(8) >> iota(u8, 2)});
      },
      [](const Row& x) {
        Row y;
        for (int i = 0; i < 3; ++i) y.push_back(x[5] % 2 == 0 ? x[6] : x[i] ^ x[4]);
        for (int i = 0; i < 3; ++i) y.push_back(x[7] % 2 == 0 ? x[i] : 9);
        for (int i = 0; i < 3; ++i) y.push_back(x[i] < 0 ? 1 : 2);
        y.insert(y.end(), {x[8], x[8] >> 1});
        return y;
      });
}

TEST(Vectors, BitcastPutsTheLowBytesFirst) {
  check_rows(
      [](const Val& x) {
        const Val bytes = bitcast(x.element(0), i8);
        const Val halves = swizzle(bitcast(subvector(x, 1, 2), f16), {3, 0});
        const Val longer = bitcast(subvector(x, 4, 2), u64) >> 8;
        return pack({cast(bytes, i32), bitcast(halves, i32), bitcast(bitcast(longer, f64), i32),
                     cast(bitcast(Val(0x01020304), u16), i32)});
      },
      [](const Row& x) {
        const auto word = [&](int i) { return static_cast<uint32_t>(x[i]); };
        Row y;
        for (int i = 0; i < 4; ++i) y.push_back((x[0] << (24 - 8 * i)) >> 24);
        y.push_back(static_cast<int32_t>(word(2) >> 16 | word(1) << 16));
        y.push_back(static_cast<int32_t>(word(4) >> 8 | word(5) << 24));
        y.insert(y.end(), {static_cast<int32_t>(word(5) >> 8), 0x0304, 0x0102});
        return y;
      });
}

TEST(Vectors, OfAnyWidthReduce) {
  check_rows(
      [](const Val& x) {
        const Val seven = subvector(x, 0, 7);
        return pack({sum(seven), reduce(seven, Combine::min), reduce(seven, Combine::max),
                     reduce(seven, Combine::bit_and), reduce(seven, Combine::bit_or),
                     reduce(seven, Combine::bit_xor), sum(x.element(9))});
      },
      [](const Row& x) {
        Row y{0, INT32_MAX, INT32_MIN, -1, 0, 0, x[9]};
        for (int i = 0; i < 7; ++i) {
          const auto total = static_cast<int32_t>(int64_t{y[0]} + x[i]);
          y = {total,       std::min(y[1], x[i]), std::max(y[2], x[i]),
               y[3] & x[i], y[4] | x[i],          y[5] ^ x[i],
               x[9]};
        }
        return y;
      });
}

TEST(Vectors, SumTheUpperHalfIntoTheLower) {
  check_rows([](const Val& x) { return bitcast(sum(cast(subvector(x, 0, 5), f32)), i32); },
             [](const Row& x) {
               const std::vector<float> f(x.begin(), x.end());
               return Row{std::bit_cast<int32_t>(((f[0] + f[2]) + (f[1] + f[3])) + f[4])};
             });
}

TEST(Vectors, Dot4TakesBytesOfEitherSign) {
  check_rows(
      [](const Val& x) {
        std::vector<Val> sums;
        for (const int signs : {0, 1, 2, 3}) {
          sums.push_back(dot4(bitcast(subvector(x, 0, 2), signs / 2 == 1 ? i8 : u8),
                              bitcast(subvector(x, 2, 2), signs % 2 == 1 ? i8 : u8),
                              subvector(x, 4, 2)));
        }
        return pack(sums);
      },
      [](const Row& x) {
        const auto byte = [](int32_t word, int i, bool is_signed) {
          const int value = word >> (8 * i) & 255;
          return is_signed && value > 127 ? value - 256 : value;
        };
        Row y;
        for (int n = 0; n < 8; ++n) {
          int64_t total = x[4 + n % 2];
          for (int i = 0; i < 4; ++i) {
            total += byte(x[n % 2], i, n / 4 == 1) * byte(x[2 + n % 2], i, n / 2 % 2 == 1);
          }
          y.push_back(static_cast<int32_t>(total));
        }
        return y;
      });
}

TEST(Vectors, HaveUpTo256Elements) {
  const Tensor y = poisoned(u8, {256});
  const auto kernel = [](Kernel& k) {
    k.threads(1);
    k.out("y", u8).store(0, iota(u8, 256) + k.scalar("first", u8));
  };
  launch(kernel, {1}, {{"y", y}, {"first", 3}});
  EXPECT_EQ(y.to_vector<uint8_t>(), counting<uint8_t>(256, 3));
}

TEST(Vars, TakeEveryCompoundAssignment) {
  check_rows(
      [](const Val& x) {
        Var total = x.element(0) & 1023;
        const Val before = total;
        total += 70;
        total -= 3;
        total *= 11;
        total /= 2;
        total %= 1000;
        total <<= 4;
        total |= 5;
        total ^= x.element(1);
        total &= 0xfffff;
        total >>= 1;
        Var other = Val(0);
        other = total;
        total = -1;
        return pack({before, other, total});
      },
      [](const Row& x) {
        const int32_t first = x[0] & 1023;
        return Row{first, (((((first + 67) * 11 / 2 % 1000) << 4 | 5) ^ x[1]) & 0xfffff) >> 1, -1};
      });
}

TEST(Identities, LeaveTheOtherOperandUnchanged) {
  check_rows(
      [](const Val& x) {
        Var word = x.element(0);
        Var zero = cast(x.element(1) & 1, f32) * -0.0;
        for (int i = 0; i <= static_cast<int>(Combine::bit_xor); ++i) {
          const auto combine = static_cast<Combine>(i);
          word = combined(word, identity_of(combine, i32), combine);
          if (combine <= Combine::max) zero = combined(zero, identity_of(combine, f32), combine);
        }
        return pack({word, bitcast(zero, i32)});
      },
      [](const Row& x) { return Row{x[0], INT32_MIN}; });
}

TEST(VectorDivision, ByAConstantWithAZeroKeepsItsOtherElements) {
  const Tensor y = poisoned(i32, {2, 4});
  const auto kernel = [](Kernel& k) {
    k.threads(1);
    const View out = k.out("y", i32, {.rank = 2});
    const Val x = k.in("x", i32).load(0, {.width = 4});
    const Val divisor = select(x < 0, 0, pack({Val(16), Val(0), Val(16), Val(16)}));
    out[0].store(0, x % divisor);
    out[1].store(0, x / divisor);
  };
  launch(kernel, {1}, {{"x", upload<int32_t>({35, 36, -37, 54})}, {"y", y}});
  EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(3, 36, -37, 6, 2, 0, 0, 3));
}

}  // namespace
}  // namespace lanewise
