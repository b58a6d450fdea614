// The functions whose results are only bounded.

#include <cmath>
#include <random>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

struct Approximation {
  const char* name;
  Val (*on_device)(const Operand&);
  Real (*exact)(Real);
};

std::vector<Bits> inputs_for(DType dtype) {
  std::vector<Bits> inputs = edge_values(dtype);
  // Around the ends of the exponents of f32.
  for (const Real x : {-150.L, -127.5L, -126.5L, -126.L, -125.5L, 127.L, 127.99999L, 128.L, 129.L})
    inputs.push_back(nearest(dtype, x));
  std::mt19937 random(1);
  while (inputs.size() < 1024) {
    const Real size = std::ldexp(1 + random() * 0x1p-32L, static_cast<int>(random() % 16) - 8);
    inputs.push_back(nearest(dtype, random() % 2 == 0 ? size : -size));
  }
  return inputs;
}

/// Calls `check(function, x, result)` for many x, in both forms of kernel.
void sweep(DType dtype, const std::vector<Approximation>& functions,
           const std::function<void(const Approximation&, Real, Real)>& check) {
  const std::vector<Bits> inputs = inputs_for(dtype);
  for (const int width : {1, 4}) {
    const int threads = width == 1 ? 32 : 1;
    const Tensor output = poisoned(dtype, {std::ssize(functions), std::ssize(inputs)});
    const auto kernel = [&](Kernel& k) {
      k.threads(threads);
      const Val x = k.in("x", dtype).load(global_id() * width, {.width = width});
      const View y = k.out("y", dtype, {.rank = 2});
      for (size_t i = 0; i < functions.size(); ++i) {
        y[i].store(global_id() * width, functions[i].on_device(x));
      }
    };
    launch(kernel, {std::ssize(inputs) / (threads * width)},
           {{"x", upload_bits(dtype, inputs)}, {"y", output}});
    const std::vector<Bits> results = download_bits(output);
    for (size_t i = 0; i < results.size() && !testing::Test::HasFailure(); ++i) {
      check(functions[i / inputs.size()], value_of(dtype, inputs[i % inputs.size()]),
            value_of(dtype, results[i]));
    }
  }
}

void expect_within(DType dtype, const Approximation& function, Real x, Real result, Real bound) {
  const Real exact = function.exact(x);
  const bool is_nearest = is_same_number(dtype, nearest(dtype, exact), nearest(dtype, result));
  EXPECT_TRUE(is_nearest ||
              (std::isfinite(result) && std::fabs(result - exact) <= bound && std::isfinite(exact)))
      << function.name << "(" << x << ") in " << name_of(dtype) << " is " << result << ", off by "
      << result - exact;
}

TEST(Approximate, FunctionsAreWithinFourUnitsInTheLastPlace) {
  if (flushes_denormals()) GTEST_SKIP() << "the device flushes denormals";
  const std::vector<Approximation> functions{
      {"exp", exp, expl},
      {"exp2", exp2, exp2l},
      {"log", log, logl},
      {"log2", log2, log2l},
      {"sin", sin, sinl},
      {"cos", cos, cosl},
      {"pow(x, 2.5)", [](const Operand& x) { return pow(x, 2.5); },
       [](Real x) { return powl(x, 2.5); }},
      {"pow(x, x)", [](const Operand& x) { return pow(x, x); }, [](Real x) { return powl(x, x); }},
  };
  for (const DType dtype : device_dtypes({f16, bf16, f32, f64})) {
    sweep(dtype, functions, [&](const Approximation& function, Real x, Real result) {
      const Real units = size_of(dtype) == 2 ? 1 : 4;
      expect_within(dtype, function, x, result, units * spacing_at(dtype, function.exact(x)));
    });
  }
}

TEST(Approximate, FastFunctionsAreGoodTo22Bits) {
  if (Device::open_default().name() == "metal" && flushes_denormals())
    GTEST_SKIP() << "Apple's GPUs have a looser bound for fast_exp2";
  constexpr Real least_normal = 0x1p-126L;
  const std::vector<Approximation> functions{
      {"fast_exp2", fast_exp2, exp2l},
      {"fast_log2", fast_log2, log2l},
      {"fast_reciprocal", fast_reciprocal, [](Real x) { return 1 / x; }},
      {"fast_rsqrt", fast_rsqrt, [](Real x) { return 1 / sqrtl(x); }},
  };
  sweep(f32, functions, [&](const Approximation& function, Real x, Real result) {
    if (x != 0 && std::fabs(x) < least_normal) return;
    const Real size = std::fabs(function.exact(x));
    const bool is_logarithm = &function == &functions[1];
    const Real bound = 0x1p-22L * (is_logarithm ? std::max(size, 1.L) : size);
    expect_within(f32, function, x, result, size < least_normal ? std::max(bound, size) : bound);
  });
}

}  // namespace
}  // namespace lanewise
