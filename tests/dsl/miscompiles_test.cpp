// Small kernels that one of the compilers, ours included, is inclined to get wrong.

#include <lanewise/codegen/inspect.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

/// What each of 64 threads makes of its element of `x`, as an i64.
std::vector<int64_t> results_of(const Tensor& x, const std::function<Val(const Val&)>& compute) {
  const Tensor y = poisoned(i64, {64}, x.device());
  const auto kernel = [&](Kernel& k) {
    k.threads(64);
    const Val value = k.in("x", x.dtype()).load(thread_id());
    k.out("y", i64).store(thread_id(), cast(compute(value), i64));
  };
  launch(kernel, {1}, {{"x", x}, {"y", y}});
  return y.to_vector<int64_t>();
}

template <class T>
void expect_lowest_stays_negative() {
  constexpr T lowest = std::numeric_limits<T>::lowest();
  const Tensor x = upload(std::vector<T>(64, lowest));
  EXPECT_THAT(results_of(x, [](const Val& value) { return abs(value); }), Each(lowest));
  EXPECT_THAT(results_of(x, [](const Val& value) { return abs(value) < 0; }), Each(1));
}

TEST(Miscompiles, TheAbsoluteValueOfTheLowestIntegerWraps) {
  expect_lowest_stays_negative<int8_t>();
  expect_lowest_stays_negative<int16_t>();
  expect_lowest_stays_negative<int32_t>();
  expect_lowest_stays_negative<int64_t>();
}

TEST(Miscompiles, AWholeZeroOverAConstantZeroIsNaN) {
  const std::vector<DType> floats = device_dtypes({f32, f64});
  for (const DType dtype : floats) {
    const auto compute = [&](const Val& zero) {
      return is_nan(cast(cast(0 / zero, dtype) / 0, floats.back()));
    };
    EXPECT_THAT(results_of(upload(std::vector<uint16_t>(64)), compute), Each(1));
  }
}

TEST(Miscompiles, AByteOfARoundedFloatIsItsBits) {
  for (const DType dtype : {f16, bf16}) {
    const Tensor bytes = poisoned(u8, {4});
    const auto kernel = [&](Kernel& k) {
      k.threads(1);
      const Val both = bitcast(cast(k.in("x", f32).load(0, {.width = 2}), dtype), u8);
      const View out = k.out("bytes", u8, {.alignment = 2});
      out.store(0, both.element(0));
      out.store(1, both.element(1));
      out.store(2, swizzle(both, {0, 2}));
    };
    launch(kernel, {1}, {{"x", upload<float>({3.125F, 5.25F})}, {"bytes", bytes}});
    const std::vector<uint8_t> of_f16{0x40, 0x42, 0x40, 0x40};
    const std::vector<uint8_t> of_bf16{0x48, 0x40, 0x48, 0xa8};
    EXPECT_EQ(bytes.to_vector<uint8_t>(), dtype == f16 ? of_f16 : of_bf16);
  }
}

constexpr int32_t highest_word = std::numeric_limits<int32_t>::max();

TEST(Miscompiles, ASumWrapsBeforeItIsWidened) {
  constexpr int crowd = 24;  // Only among many values does NVVM derive a term from another.
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", i32);
    const View y = k.out("y", i64);
    const auto place = [](int row) { return thread_id() + 64 * row; };
    std::vector<Val> held;
    for (int row = 0; row < crowd; ++row) held.push_back(x.load(place(row)));
    std::vector<Val> terms;
    for (const int step : {0, 3, 1001}) terms.push_back(cast(held[0] + step, i64) << 1);
    y.store(place(3), terms[0] * terms[1] * terms[2]);
    return_if(held[1] == 0);
    for (int row = 0; row < 3; ++row) y.store(place(row), terms[row]);
    const View copy = k.out("copy", i32);
    for (int row = 0; row < crowd; ++row) copy.store(place(row), held[row]);
  };
  const Tensor x = upload(std::vector<int32_t>(crowd * 64, highest_word));
  const Tensor y = poisoned(i64, {4, 64});
  launch(kernel, {1}, {{"x", x}, {"y", y}, {"copy", poisoned(i32, {crowd, 64})}});
  EXPECT_THAT(y.at(0, 0).to_vector<int64_t>(), Each(4294967294));
  EXPECT_THAT(y.at(0, 1).to_vector<int64_t>(), Each(-4294967292));
  EXPECT_THAT(y.at(0, 2).to_vector<int64_t>(), Each(-4294965296));
}

TEST(Miscompiles, ACounterWrapsBeforeItIsWidened) {
  const auto compute = [](const Val& start) {
    Var total = cast(start, i64);
    for (const Val step : range(1, start & 3)) total += cast(start + step, i64);
    return total.get();
  };
  // The terms are 2^31 - 1, -2^31 and 1 - 2^31.
  EXPECT_THAT(results_of(upload(std::vector<int32_t>(64, highest_word)), compute),
              Each(-2147483648));
}

TEST(Miscompiles, AnIndexWithAConstantSurvivesABarrier) {
  const Tensor y = poisoned(i32, {64});
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", i32);
    const Val index = x.load(thread_id()) + 3;
    const Val before = x.load(index);
    barrier();
    k.out("y", i32).store(thread_id(), x.load(index) * 2 - before);
  };
  launch(kernel, {1}, {{"x", upload(counting(70))}, {"y", y}});
  EXPECT_EQ(y.to_vector<int32_t>(), counting(64, 3));
}

TEST(Miscompiles, ALoadThatFallsBackOnAnInputStaysBeforeALaterStore) {
  const Tensor board = upload(counting(64));
  const Tensor y = poisoned(i32, {64});
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", i32);
    const View cells = k.inout("board", i32);
    const Val t = thread_id();
    const Val before = cells.load(t, {.mask = t < k.scalar("n", i32), .fallback = x.load(t)});
    barrier();
    cells.store(63 - t, x.load(64 + t));
    barrier();
    k.out("y", i32).store(t, before);
  };
  launch(kernel, {1}, {{"x", upload(counting(128))}, {"board", board}, {"y", y}, {"n", 40}});
  EXPECT_EQ(y.to_vector<int32_t>(), counting(64));
}

TEST(Miscompiles, OnlyAPowerOfTwoOfElementsIsGatheredByInstruction) {
  const auto source = [](int width) {
    const auto kernel = [=](Kernel& k) {
      const Val mask = iota(i32, width) < thread_id();
      const Val loaded = k.in("x", i32).load(thread_id() * 7, {.width = width, .mask = mask});
      k.out("y", i32).store(thread_id(), sum(loaded));
    };
    return kernel_source(define_kernel("gather", kernel), Target::named("avx512"));
  };
  EXPECT_THAT(source(4), HasSubstr("masked.gather"));
  EXPECT_THAT(source(3), Not(HasSubstr("masked.gather")));
}

class Saturation : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(On, Saturation, testing::ValuesIn(OnEachTarget::targets()),
                         OnEachTarget::name_of_test);

TEST_P(Saturation, HoldsForARepeatedHalfThatIsWidenedAfterwards) {
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const Val half = k.in("x", f16).load(group_id(), {.mask = subgroup_id() == 0});
    const Val words = cast(cast(splat(half, 4), u8), u32);
    k.out("y", u32).store(4 * global_id(), words + cast(thread_id(), u32));
  };
  // NaN of both signs, both infinities, and -3.
  const Tensor x = upload<uint16_t>({0x7e00, 0xfe00, 0x7c00, 0xfc00, 0xc200}, device());
  const Tensor y = poisoned(u32, {5, 64, 4}, device());
  launch(kernel, {5}, {{"x", x.viewed_as(f16)}, {"y", y}});
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(y.at(0, i).at(0, 0).to_vector<uint32_t>(), Each(i == 2 ? 255 : 0));
  }
}

}  // namespace
}  // namespace lanewise
