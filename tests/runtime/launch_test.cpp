// What a launch refuses.

#include "backends/cpu/cpu_backend.h"
#include "runtime/affine.h"
#include "runtime/device_state.h"

namespace lanewise {
namespace {

class Launch : public testing::Test {
 protected:
  /// Also checks that the refused launch left nothing behind.
  std::string refusal(const KernelFunction& function, const LaunchShape& shape,
                      std::initializer_list<Argument> arguments) {
    const KernelDef kernel = define_kernel("strict", function);
    std::string message = refusal_of([&] { commands.launch(kernel, shape, arguments); });
    EXPECT_THAT(message, testing::StartsWith("strict: "));
    EXPECT_TRUE(commands.kernels().empty());
    return message;
  }

  std::string refusal(const ViewSpec& spec, const Tensor& tensor) {
    return refusal([&](Kernel& k) { k.out("x", i32, spec); }, {1, 1}, {{"x", tensor}});
  }

  void TearDown() override {
    record_affine(commands, x, 1, 1);
    commands.submit();
    EXPECT_EQ(x.to_vector<int32_t>(), counting(24, 1));
  }

  Commands commands{Device::open_default()};
  Tensor x = upload(counting(24));
};

void plain(Kernel& k) { affine(k, i32); }

TEST_F(Launch, RefusesWrongArguments) {
  EXPECT_THAT(refusal(plain, {1}, {{"x", x}, {"scale", 1}}),
              HasSubstr("'shift' is missing; its parameters are x, scale, shift"));
  EXPECT_THAT(refusal(plain, {1}, {{"x", Tensor()}, {"scale", 1}, {"shift", 1}}),
              HasSubstr("'x' is missing"));
  EXPECT_THAT(refusal(plain, {1}, {{"y", x}}), HasSubstr("there is no parameter 'y'"));
  EXPECT_THAT(refusal(plain, {1}, {{"x", x}, {"x", x}}), HasSubstr("'x' is given twice"));
  EXPECT_THAT(refusal(plain, {1}, {{"x", 3}}), HasSubstr("needs a tensor, but got the number 3"));
  EXPECT_THAT(refusal(plain, {1}, {{"x", x.viewed_as(f32)}}), HasSubstr("is f32, but must be i32"));
  EXPECT_THAT(refusal(plain, {1}, {{"scale", 0.5}}), HasSubstr("is 0.5, which does not fit i32"));
  EXPECT_THAT(refusal(plain, {1}, {{"scale", 1LL << 31}}), HasSubstr("does not fit i32"));
  EXPECT_THAT(refusal(plain, {1}, {{"scale", x}}), HasSubstr("a tensor of shape [24]"));
}

TEST_F(Launch, RefusesATensorOfAnotherDevice) {
  if (!list_devices().back().available) GTEST_SKIP() << list_devices().back().detail;
  const Device other(std::make_shared<runtime::DeviceState>("other", cpu::open_backend()));
  EXPECT_THAT(refusal(plain, {1}, {{"x", x.to(other)}}), HasSubstr("'x' is on other"));
  EXPECT_THAT(refusal_of([&] { commands.copy(x.to(other), x); }), HasSubstr("'from' is on other"));
}

TEST_F(Launch, RefusesAWrongShape) {
  const auto bounded = [](Kernel& k) { k.max_threads(100); };
  const auto dynamic = [](Kernel& k) { k.dynamic_shared("s", u8); };
  const int most = x.device().target().max_shared_bytes;
  EXPECT_THAT(refusal(plain, {-1}, {}), HasSubstr("-1 groups along axis 0"));
  EXPECT_THAT(refusal(plain, {1LL << 31}, {}), HasSubstr("may have 0 to 2147483647"));
  EXPECT_THAT(refusal(plain, {{1, 1, 65536}}, {}), HasSubstr("65536 groups along axis 2"));
  EXPECT_THAT(refusal(plain, {1, 32}, {}),
              HasSubstr("32 threads, but the kernel is written for 64"));
  EXPECT_THAT(refusal(bounded, {1}, {}), HasSubstr("must choose 1 to 100 threads"));
  EXPECT_THAT(refusal(bounded, {1, 101}, {}), HasSubstr("but gives 101"));
  EXPECT_THAT(refusal(plain, {1, 0, 16}, {}), HasSubstr("no dynamic shared array"));
  EXPECT_THAT(refusal(dynamic, {1, 1}, {}), HasSubstr("shared_bytes is 0"));
  EXPECT_THAT(refusal(dynamic, {1, 1, most + 1}, {}), HasSubstr("1 to " + std::to_string(most)));
}

TEST_F(Launch, RefusesAWrongLayout) {
  const Tensor rows = x.reshaped({4, 6});
  EXPECT_THAT(refusal({.rank = 2}, x), HasSubstr("must have rank 2"));
  EXPECT_THAT(refusal({}, rows.slice(1, 0, 2)),
              HasSubstr("[4, 2] with strides [6, 1] at offset 0, but must be contiguous"));
  EXPECT_THAT(refusal({2, Layout::rows}, rows.flipped(1)), HasSubstr("last stride must be 1"));
  EXPECT_THAT(refusal({.alignment = 16}, x.slice(0, 2, 9)), HasSubstr("aligned to 16 bytes"));
  EXPECT_THAT(refusal({.rank = 2, .alignment = 16}, rows), HasSubstr("aligned to 16 bytes"));
  EXPECT_THAT(refusal({2, Layout::strided}, x.broadcast_to({2, 24})),
              HasSubstr("must not overlap"));
  EXPECT_THAT(refusal({2, Layout::strided}, x.broadcast_to({1 << 27, 24})),
              HasSubstr("index_type(i64)"));
}

TEST_F(Launch, RefusesAnExtentBeyondItsIndexTypeInAnEmptyTensor) {
  EXPECT_THAT(refusal({.rank = 2}, x.strided({1LL << 32, 0}, {1, 1})),
              HasSubstr("index_type(i64)"));
}

TEST_F(Launch, RefusesAnOutputThatOverlapsAnotherArgument) {
  const auto pair = [](std::string_view alias) {
    return [=](Kernel& k) {
      k.in("a", i32);
      k.out("b", i32, {.may_alias = alias});
    };
  };
  const auto overlap = HasSubstr("overlap in memory");
  EXPECT_THAT(refusal(pair(""), {1, 1}, {{"a", x}, {"b", x}}), overlap);
  EXPECT_THAT(refusal(pair("a"), {1, 1}, {{"a", x.slice(0, 0, 9)}, {"b", x.slice(0, 1, 10)}}),
              overlap);
  EXPECT_THAT(refusal(plain, {1}, {{"x", x}, {"scale", x.at(0, 3)}, {"shift", 0}}), overlap);
}

TEST_F(Launch, ChecksWhatTheKernelRequires) {
  const auto demanding = [](Kernel& k) {
    const View view = k.in("x", i32);
    k.require(view.size() % 8 == 0, "x must come in eights");
    k.require(group_count() * group_size() >= view.size(), "the grid must cover x");
    k.require(k.scalar("eps", f32) > 0, "eps must be positive");
  };
  EXPECT_EQ(refusal(demanding, {3, 8}, {{"x", x.slice(0, 0, 9)}, {"eps", 0.5}}),
            "strict: x must come in eights (the launch has [3, 1, 1] groups of 8 threads, "
            "x of shape [9], eps = 0.5)");
  EXPECT_THAT(refusal(demanding, {3, 7}, {{"x", x}, {"eps", 1}}), HasSubstr("must cover x"));
  EXPECT_THAT(refusal(demanding, {3, 8}, {{"x", x}, {"eps", NAN}}), HasSubstr("must be positive"));
  EXPECT_THAT(refusal(demanding, {3, 8}, {{"x", x}, {"eps", upload<float>({1})}}),
              HasSubstr("must be a host number"));
  commands.launch(define_kernel("met", demanding), {3, 8}, {{"x", x}, {"eps", 1}});
  EXPECT_EQ(commands.kernels().size(), 1);
}

TEST_F(Launch, OfAnEmptyGridDoesNothing) {
  commands.launch(define_kernel("idle", plain), {{5, 0}}, {{"x", x}, {"scale", 0}, {"shift", 0}});
  EXPECT_TRUE(commands.kernels().empty());
}

TEST_F(Launch, OfAnInvalidKernelFailsEachTime) {
  const KernelDef kernel = define_kernel("invalid", [](Kernel& k) { k.threads(0); });
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { commands.launch(kernel, {1}, {}); }),
                HasSubstr("not 0"));
  }
}

}  // namespace
}  // namespace lanewise
