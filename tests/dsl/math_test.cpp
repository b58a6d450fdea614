// The suite holds each function against its bound. These are the other promises.

#include <lanewise/codegen/inspect.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

using Function = Val (*)(const Operand&);

KernelDef applying(const std::vector<Function>& functions, DType dtype = f32) {
  return define_kernel("applying", [=](Kernel& k) {
    k.threads(32);
    const Val x = k.in("x", dtype).load(global_id());
    const View y = k.out("y", dtype, {.rank = 2});
    for (size_t i = 0; i < functions.size(); ++i) y[i].store(global_id(), functions[i](x));
  });
}

TEST(Math, GivesTheSameBitsOnEveryDeviceWhereItSaysSo) {
  if (flushes_denormals()) GTEST_SKIP() << "the device flushes denormals";
  const std::vector<Function> functions{expm1, log1p, log10, asin,  acos, atan, sinh,  cosh,
                                        tanh,  asinh, acosh, atanh, erf,  erfc, erfinv};
  std::vector<Bits> inputs = edge_values(f32);
  for (const int32_t n : random_below(8000, 512 - std::ssize(inputs), 1))
    inputs.push_back(nearest(f32, (n - 4000) / 999.L));
  const auto results_on = [&](const Device& device) {
    const Tensor y = poisoned(f32, {std::ssize(functions), 512}, device);
    Commands commands(device);
    commands.launch(applying(functions), {16}, {{"x", upload_bits(f32, inputs, device)}, {"y", y}});
    commands.submit();
    return download_bits(y);
  };
  const std::vector<Bits> expected = results_on(Device::open("check:sm_90a"));
  const std::vector<Bits> found = results_on(Device::open_default());
  for (size_t i = 0; i < found.size(); ++i)
    ASSERT_TRUE(is_same_number(f32, found[i], expected[i])) << i / 512 << " of " << inputs[i % 512];
}

TEST(Math, CallsNoLibraryOnACpuButForHugeAngles) {
  const auto ops_of = [](const std::vector<Function>& functions) {
    return kernel_info(applying(functions, bf16), Target::named("avx2")).op_counts;
  };
  const Function power = [](const Operand& x) { return pow(x, x); };
  for (const char* op : {"exp", "exp2", "log", "log2", "pow"})
    EXPECT_FALSE(ops_of({exp, exp2, log, log2, power}).contains(op)) << op;
  EXPECT_EQ(ops_of({sin}).at("when"), 1);
}

TEST(Math, RefusesADtypeThatItLacksAtTheCallersLine) {
  const KernelDef kernel = define_kernel("wide", [](Kernel&) { erf(Val(1.0)); });
  EXPECT_THAT(error_of(ErrorCode::invalid_kernel, [&] { kernel_ir(kernel, Target::named("cpu")); }),
              AllOf(HasSubstr("math_test.cpp"), HasSubstr("erf needs f32, f16 or bf16")));
}

}  // namespace
}  // namespace lanewise
