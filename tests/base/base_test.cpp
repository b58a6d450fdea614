#include <bit>
#include <cmath>
#include <filesystem>

#include <lanewise/base/scalar.h>

#include "base/environment.h"
#include "base/hash.h"
#include "base/shared_library.h"
#include "base/thread.h"
#include "support/kernels.h"
#include "support/numbers.h"
#include "support/scoped_environment.h"

namespace lanewise {
namespace {

template <class T>
void check_half_type() {
  constexpr DType dtype = dtype_of<T>();
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const auto value = static_cast<float>(std::bit_cast<T>(static_cast<uint16_t>(bits)));
    ASSERT_TRUE(is_same_number(f32, nearest(f32, value), nearest(f32, value_of(dtype, bits))));
    // The value, the tie above it, and the floats on either side of that.
    const Real step = std::isfinite(value) ? std::copysign(spacing_at(dtype, value), value) : 0;
    const auto tie = static_cast<float>(value + step / 2);
    for (const float x : {value, tie, std::nextafter(tie, 0.F), std::nextafter(tie, 2 * tie)}) {
      ASSERT_TRUE(is_same_number(dtype, T(x).bits, nearest(dtype, x))) << x;
    }
  }
}

TEST(HalfTypes, HoldEveryValueAndRoundToNearestEven) {
  check_half_type<Half>();
  check_half_type<BFloat16>();
  EXPECT_EQ(Half(1.5F).bits, 0x3e00);
  EXPECT_EQ(BFloat16(-2.F).bits, 0xc000);
}

TEST(Scalars, FitAnIntegerTypeOnlyExactly) {
  EXPECT_EQ(Scalar(-128).bits_as(i8), 0x80);
  EXPECT_EQ(Scalar(255.0).bits_as(u8), 255);
  EXPECT_EQ(Scalar(UINT64_MAX).bits_as(u64), UINT64_MAX);
  EXPECT_EQ(Scalar(-0x1p63).bits_as(i64), uint64_t{1} << 63);
  const std::vector<std::pair<Scalar, DType>> misfits{
      {128, i8},     {-129, i8}, {-1, u64},  {UINT64_MAX, i64}, {0x1p63, i64},
      {0x1p64, u64}, {0.5, i32}, {NAN, i32}, {INFINITY, u64},   {2, boolean}};
  for (const auto& [number, dtype] : misfits) {
    EXPECT_EQ(number.bits_as(dtype), std::nullopt) << number.to_string() << " " << name_of(dtype);
  }
}

TEST(Scalars, RoundToAFloatTypeButNotToInfinity) {
  EXPECT_EQ(Scalar(65519).bits_as(f16), 0x7bff);
  EXPECT_EQ(Scalar(65520).bits_as(f16), std::nullopt);
  EXPECT_EQ(Scalar(1e39).bits_as(f32), std::nullopt);
  EXPECT_EQ(Scalar(-INFINITY).bits_as(bf16), 0xff80);
}

TEST(Scalars, KeepTheBitsOfEveryDtype) {
  for (const DType dtype : all_dtypes) {
    for (const Bits bits : edge_values(dtype)) {
      EXPECT_TRUE(
          is_same_number(dtype, Scalar::from_bits(dtype, bits).bits_as(dtype).value(), bits));
    }
  }
}

TEST(Dtypes, GoByOurNamesAndByNumpys) {
  for (const DType dtype : all_dtypes) EXPECT_EQ(parse_dtype(name_of(dtype)), dtype);
  EXPECT_EQ(parse_dtype("uint16"), u16);
  EXPECT_THAT(refusal_of([] { parse_dtype("float"); }), HasSubstr("the dtypes are bool, i8"));
}

TEST(DimsLists, BehaveAlikeAtAnyLength) {
  Dims dims;
  int64_t product = 1;
  for (int64_t i = 1; i <= 10; ++i) {
    const Dims before = dims;
    dims.push_back(i);
    product *= i;
    EXPECT_EQ(dims, Dims(counting<int64_t>(i, 1)));
    EXPECT_EQ(dims.product(), product);
    EXPECT_EQ(dims.without(dims.size() - 1), before);
  }
  EXPECT_EQ(Dims({2, -3}).to_string(), "[2, -3]");
}

TEST(Digests, AreThoseOfFnv1a) {
  EXPECT_EQ(digest(""), "6c62272e07bb014262b821756295c58d");
  EXPECT_EQ(digest("a"), "d228cb696f1a8caf78912b704e4a8964");
}

TEST(Environment, GivesNumbersOnlyWithinTheirRange) {
  constexpr const char* name = "LANEWISE_TEST_NUMBER";
  ScopedEnvironment variables;
  variables.set({{name, ""}});
  EXPECT_EQ(environment_number(name, 1, 9), std::nullopt);
  variables.set({{name, "9"}});
  EXPECT_EQ(environment_number(name, 1, 9), 9);
  for (const char* text : {"0", "10", "3x", "many"}) {
    variables.set({{name, text}});
    EXPECT_THAT(refusal_of([] { environment_number(name, 1, 9); }), HasSubstr("from 1 to 9"));
  }
}

TEST(Threads, HaveRoomForLargeFramesAndAreJoined) {
  std::vector<int> sums(3);
  {
    std::vector<Thread> threads;
    for (int& sum : sums) {
      threads.emplace_back([&sum] {  // NOLINT(performance-inefficient-vector-operation): to move
        std::array<volatile char, 2 << 20> frame{};
        frame.front() = 1;
        frame.back() = 2;
        sum = frame.front() + frame.back();
      });
    }
  }
  EXPECT_THAT(sums, Each(3));
}

TEST(SharedLibraries, SayWhatIsMissing) {
  EXPECT_FALSE(SharedLibrary::open("liblanewise-absent.so"));
  EXPECT_THAT(SharedLibrary::last_error(), HasSubstr("liblanewise-absent.so"));
#if defined(__APPLE__)
  const std::string name = "/usr/lib/libSystem.B.dylib";
#else
  const std::string name = "libm.so.6";
#endif
  const SharedLibrary library = SharedLibrary::open(name).value();
  double (*cube_root)(double) = library["cbrt"];
  EXPECT_EQ(cube_root(8), 2);
  EXPECT_THAT(error_of(ErrorCode::unavailable, [&] { library["absent"]; }),
              HasSubstr(name + " lacks absent"));
}

TEST(FolderOfThisCode, IsThatOfTheProgram) {
  EXPECT_TRUE(std::filesystem::equivalent(folder_of_this_code().value(), LANEWISE_BIN_DIR));
}

}  // namespace
}  // namespace lanewise
