// With the tuning key "reproducible", a token's result on a GPU has the same bits whichever tokens
// share the call. Each test computes all the tokens at once, and then stretches of them by
// themselves, whose lengths reach different tiles. A real GPU also gets a model's shapes.

#include <algorithm>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/experts.h>
#include <lanewise/ops/norm.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/project_qkv.h>
#include <lanewise/ops/random.h>
#include <lanewise/ops/softmax.h>

#include "ops/draw.h"
#include "ops/weights/reference_formats.h"
#include "support/kernels.h"

namespace lanewise::suite {
namespace {

class ReproducibleProducts : public testing::TestWithParam<std::string> {
 protected:
  /// Computes some tokens, and gives a row of results for each.
  using Compute = std::function<Tensor(int64_t first, int64_t end)>;

  void SetUp() override {
    if (!device.target().simt) GTEST_SKIP() << "the default device is not a GPU";
    commands.set_tuning("reproducible", 1);
  }

  bool is_real() const { return !device.target().is_checked && device.name() != "metal"; }
  int64_t tokens() const { return is_real() ? 1100 : 70; }

  Tensor noise(DType dtype, const Dims& shape, double stddev = 1) {
    Tensor made = Tensor::empty(Device::open("cpu"), dtype, shape);
    Commands on_host(made.device());
    normal(on_host, made, {.stddev = stddev, .seed = draw.bits()});
    on_host.submit();
    return made.to(device);
  }

  /// "dense" gives a tensor.
  Weights weights(const std::string& format, const Dims& shape, DType dtype = bf16) {
    if (format == "dense") return noise(dtype, shape, 0.05);
    return random_weights(fixture, WeightFormat::named(format), shape);
  }

  void expect_invariant(const Compute& compute) {
    const Tensor whole = compute(0, tokens());
    for (const int64_t length : is_real() ? std::vector<int64_t>{1, 2, 5, 16, 33, 64, 100, 256, 500}
                                          : std::vector<int64_t>{1, 19}) {
      const int64_t first = draw.below(tokens() - length + 1);
      const Tensor part = compute(first, first + length);
      commands.submit();
      EXPECT_TRUE(part.to_vector<std::byte>() ==
                  whole.slice(0, first, first + length).to_vector<std::byte>())
          << length << " tokens from " << first;
    }
  }

  /// The results are f32, in which no rounding hides a change of order.
  void expect_invariant_linear(const Tensor& x, const Weights& matrix, int64_t columns,
                               LinearOptions options = {}) {
    const Tensor residual = options.residual;
    expect_invariant([&](int64_t first, int64_t end) {
      Tensor out = commands.allocate(f32, {end - first, columns});
      if (residual.defined()) options.residual = residual.slice(0, first, end);
      linear(commands, x.slice(0, first, end), matrix, out, options);
      return out;
    });
  }

  Device device =
      GetParam() == "default" ? Device::open_default() : Device::open("check:" + GetParam());
  Draw draw{21};
  Commands commands{device};
  Fixture fixture{device};
};

TEST_P(ReproducibleProducts, HoldForLinearWithEveryStepFused) {
  // So deep a product would take split-K in the fast mode.
  const int64_t n = is_real() ? 4096 : 24;
  const int64_t k = is_real() ? 4096 : 2048;
  for (const char* format : {"dense", "q4_k"}) {
    SCOPED_TRACE(format);
    expect_invariant_linear(noise(bf16, {tokens(), k}), weights(format, {n, k}), n / 2,
                            {.norm = {noise(bf16, {k})},
                             .bias = noise(f16, {n}),
                             .swiglu = Swiglu{},
                             .residual = noise(f32, {tokens(), n / 2})});
  }
}

TEST_P(ReproducibleProducts, HoldForOtherDtypesAndShapes) {
  expect_invariant_linear(noise(f32, {tokens(), 300}), weights("dense", {5, 300}, f32), 5);
  expect_invariant_linear(noise(f16, {tokens(), 352}), weights("q8_0", {21, 352}), 21);
  // A single row of x is aligned for TMA, and several are not.
  const Tensor padded = noise(f16, {9, 208}).slice(1, 0, 201);
  expect_invariant_linear(noise(f16, {tokens(), 201}), padded, 9);
}

TEST_P(ReproducibleProducts, HoldForTheLastLayer) {
  // The rows of the weights differ by so little that the order of a sum decides which wins.
  constexpr int64_t k = 256;
  const int64_t n = is_real() ? 40000 : 50;
  const Tensor x = noise(bf16, {tokens(), k});
  const Tensor head = noise(bf16, {1, k}).broadcast_to({n, k});
  const LinearOptions options{.norm = {noise(bf16, {k})}, .bias = noise(f32, {n}, 1e-6)};
  const Tensor rows = copy(commands, head);
  expect_invariant([&](int64_t first, int64_t end) {
    const ArgmaxResult best{commands.allocate(i32, {end - first}),
                            commands.allocate(f32, {end - first})};
    linear_argmax(commands, x.slice(0, first, end), rows, best, options);
    const Tensor logits = commands.allocate(f32, {end - first, n});
    linear(commands, x.slice(0, first, end), rows, logits, options);
    return concat(commands,
                  {cast(commands, best.indices, f32).reshaped({-1, 1}),
                   best.values.reshaped({-1, 1}), log_softmax(commands, logits).slice(1, 0, 50)},
                  1);
  });
}

TEST_P(ReproducibleProducts, HoldForProjectQkvWithAndWithoutItsEpilogue) {
  const int64_t k = is_real() ? 2048 : 256;
  const int64_t size = is_real() ? 128 : 16;
  const Tensor x = noise(bf16, {1, tokens(), k});
  const Tensor counts = upload(counting(tokens()), device).reshaped({1, -1});
  const RopeTable table(device, {.size = size, .interleaved = true});
  const RmsNorm norm{noise(bf16, {k})};
  const std::vector<Weights> matrices{weights("dense", {3 * size, k}), weights("q6_k", {size, k})};
  expect_invariant([&](int64_t first, int64_t end) {
    commands.set_tuning("project_qkv.fused", end - first < 40 ? 1 : 0);
    const KvCache cache{Tensor::zeros(device, f32, {1, 1, tokens(), size}),
                        Tensor::zeros(device, f32, {1, 1, tokens(), size})};
    const Tensor own = counts.slice(1, first, end);
    const Tensor q = project_qkv(commands, x.slice(1, first, end), matrices, own, table, cache,
                                 {.norm = norm, .places = {.slots = own}});
    const Tensor all = concat(commands,
                              {cast(commands, q, f32), cache.keys.slice(2, first, end),
                               cache.values.slice(2, first, end)},
                              1);
    return permute(commands, all, {2, 0, 1, 3});
  });
}

TEST_P(ReproducibleProducts, HoldForAMixtureOfExperts) {
  const int64_t width = is_real() ? 1024 : 64;
  const Tensor x = noise(bf16, {tokens(), width});
  const Weights router = weights("dense", {4, width});
  const RmsNorm norm{noise(bf16, {width})};
  const auto up = std::get<PackedWeights>(weights("mxfp4", {4, 2 * width, width}));
  const auto down = std::get<PackedWeights>(weights("q4_0", {4, width, width}));
  expect_invariant([&](int64_t first, int64_t end) {
    const Tensor own = x.slice(0, first, end);
    const Routing chosen = route(commands, linear(commands, own, router, {.norm = norm}), 2);
    const Tensor hidden =
        expert_linear(commands, own, up, chosen.experts, {.norm = norm, .swiglu = Swiglu{7}});
    const Tensor results = commands.allocate(f32, {end - first, 2, width});
    expert_linear(commands, hidden, down, chosen.experts, results);
    return combine_experts(commands, results, chosen.weights, {.residual = own});
  });
}

INSTANTIATE_TEST_SUITE_P(, ReproducibleProducts,
                         testing::Values("default", "sm_90a", "sm_80", "metal"),
                         OnEachTarget::name_of_test);

}  // namespace
}  // namespace lanewise::suite
