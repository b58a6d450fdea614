// Finding, compiling and running kernels by name.

#include <atomic>
#include <cfenv>
#include <future>

#include <lanewise/runtime/registry.h>
#include <lanewise/runtime/run_kernel.h>

#include "runtime/affine.h"
#include "runtime/shorthand.h"

namespace lanewise {
namespace {

int64_t kernels_loaded() {
  const CompileStats stats = device().compile_stats();
  return stats.compiled + stats.from_disk;
}

/// Stores a constant, and counts how often it is traced.
struct Constant {
  int value;
  std::shared_ptr<std::atomic<int>> traces = std::make_shared<std::atomic<int>>();

  bool operator==(const Constant&) const = default;
};

void store_constant(Kernel& k, const Constant& spec) {
  ++*spec.traces;
  k.threads(1);
  k.out("y", i32).store(group_id(), spec.value);
}

std::vector<int32_t> run_constant(const KernelDef& kernel, int count) {
  return run_kernel(device(), kernel, {count}, {.outputs = {{"y", {count}}}})
      .at("y")
      .to_vector<int32_t>();
}

TEST(Compiling, AheadRunsNothingAndLeavesNothingToCompile) {
  Commands commands(device());
  const Tensor x = Tensor::from(device(), std::vector<int16_t>{1, 2});
  const Tensor shift = Tensor::from(device(), std::vector<int16_t>{10});
  const auto record = [&] {
    record_affine(commands, x, 2, 1);
    record_affine(commands, x, 1, shift);
  };
  commands.compile_ahead(record);
  EXPECT_TRUE(commands.kernels().empty());
  const int64_t loaded = kernels_loaded();
  record();
  commands.submit();
  EXPECT_EQ(kernels_loaded(), loaded);
  EXPECT_EQ(x.to_vector<int16_t>(), (std::vector<int16_t>{13, 15}));
}

TEST(Compiling, HappensOnceForAllLengthsAndThreads) {
  const Constant spec{1234};
  const int64_t before = kernels_loaded();
  std::vector<std::future<std::vector<int32_t>>> results;
  for (const int count : {1, 7, 1000, 70000}) {
    results.push_back(std::async(std::launch::async, run_constant,
                                 define_kernel("once", store_constant, spec), count));
  }
  for (auto& result : results) EXPECT_THAT(result.get(), Each(1234));
  EXPECT_EQ(*spec.traces, 1);
  EXPECT_EQ(kernels_loaded(), before + 1);
}

TEST(Compiling, AheadOfTimeLeavesNothingForTheLaunch) {
  std::vector<KernelDef> kernels;
  for (int i = 0; i < 5; ++i) kernels.push_back(define_kernel("ahead", store_constant, {i}));
  const int64_t before = kernels_loaded();
  device().compile(kernels);
  EXPECT_EQ(kernels_loaded(), before + 5);
  for (int i = 0; i < 5; ++i) EXPECT_THAT(run_constant(kernels[i], 1), ElementsAre(i));
  EXPECT_EQ(kernels_loaded(), before + 5);

  kernels.push_back(define_kernel("invalid", [](Kernel& k) { k.threads(0); }));
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { device().compile(kernels); }),
              HasSubstr("kernel invalid"));
}

TEST(Compiling, NeverMistakesANewClosureForOneThatDied) {
  for (int i = 0; i < 4; ++i) {
    const KernelDef kernel = define_kernel("closure", [i](Kernel& k) { store_constant(k, {i}); });
    EXPECT_THAT(run_constant(kernel, 1), ElementsAre(i));
  }
}

TEST(Compiling, KeepsApartTwoNamesForOneFunction) {
  Commands commands(device());
  for (const std::string name : {"first", "second"}) {
    EXPECT_THAT(refusal_of([&] { commands.launch(define_kernel(name, affine, f32), {1}, {}); }),
                testing::StartsWith(name));
  }
}

TEST(Compiling, IgnoresTheCallersRoundingMode) {
  const KernelDef kernel = define_kernel("thirds", [](Kernel& k) {
    k.threads(1);
    k.out("y", f32).store(0, pack({Val(1.F) / 3, k.scalar("one", f32) / 3, Val(f32, 0.1)}));
  });
  const HostArguments arguments{.outputs = {{"y", {3}}}, .scalars = {{"one", 1}}};
  std::fesetround(FE_DOWNWARD);
  const auto results = run_kernel(device(), kernel, {1}, arguments);
  const int afterwards = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(afterwards, FE_DOWNWARD);
  EXPECT_THAT(results.at("y").to_vector<float>(),
              ElementsAre(0x1.555556p-2F, 0x1.555556p-2F, 0x1.99999ap-4F));
}

TEST(RunKernel, ReturnsTheWrittenViewsByName) {
  const KernelDef kernel = define_kernel("spread", [](Kernel& k) {
    const View total = k.inout("total", i32);
    const Val value = k.in("x", f32).load(global_id()) * k.scalar("scale", f32);
    k.out("y", i32).store(2 * global_id(), cast(value, i32));
    total.atomic_add(0, 1);
  });
  HostArguments arguments{
      .inputs = {{"x", counting<float>(2, 1)}, {"total", std::vector<int32_t>{10}}},
      .outputs = {{"y", {2, 2}}},
      .scalars = {{"scale", 3}}};
  const auto results = run_kernel(device(), kernel, {1, 2}, arguments);
  EXPECT_EQ(results.size(), 2);
  EXPECT_EQ(results.at("y").shape(), Dims({2, 2}));
  EXPECT_THAT(results.at("y").to_vector<int32_t>(), ElementsAre(3, 0, 6, 0));
  EXPECT_THAT(results.at("total").to_vector<int32_t>(), ElementsAre(12));

  arguments.outputs.emplace("x", Dims{2});
  EXPECT_THAT(refusal_of([&] { run_kernel(device(), kernel, {1, 2}, arguments); }),
              HasSubstr("spread: 'x' is not one of its outputs"));
}

TEST(Registries, FindKernelsByNameAndDtype) {
  const auto define = [](DType dtype, const Target&) { return define_kernel("b", affine, dtype); };
  Registry registry;
  registry.add({"b", "", {f32, i32}, define});
  registry.add({"a", "", {f32}, define});
  EXPECT_EQ(registry.entries().front().name, "a");

  const Target target = device().target();
  const auto results =
      run_kernel(device(), registry.find("b", i32, target), {1},
                 {.inputs = {{"x", counting(2)}}, .scalars = {{"scale", 2}, {"shift", 1}}});
  EXPECT_THAT(results.at("x").to_vector<int32_t>(), ElementsAre(1, 3));
  EXPECT_THAT(refusal_of([&] { registry.entry("c"); }), HasSubstr("the kernels are a, b"));
  EXPECT_THAT(refusal_of([&] { registry.find("b", u8, target); }), HasSubstr("it takes f32, i32"));
  EXPECT_THAT(refusal_of([&] { registry.add({"a", "", {f32}, define}); }), HasSubstr("already"));
  EXPECT_THAT(refusal_of([&] { registry.add({"c", "", {}, define}); }), HasSubstr("needs a name"));
}

}  // namespace
}  // namespace lanewise
