#include <fmt/format.h>

#include <lanewise/codegen/inspect.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

KernelDef described() {
  return define_kernel("described", [](Kernel& k) {
    k.max_threads(96);
    const View x = k.in("x", f16, {.rank = 2, .layout = Layout::rows, .alignment = 8});
    const Val bias = k.scalar("bias", f16);
    const View y = k.inout("y", f16);
    const View own = k.private_array("own", f16, {10});
    k.scalar("unused", i64);
    k.require(x.extent(1) % 3 == 0, "rows come in threes");
    own.store(0, x[group_id()].load(thread_id()) + bias);
    y.store(thread_id(), own.load(0));
  });
}

TEST(KernelInfo, GivesTheParametersAndTheLaunchContract) {
  const KernelInfo info = kernel_info(described(), Target::named("sm_80"));
  std::vector<std::string> parameters;
  for (const ParameterInfo& p : info.parameters) {
    parameters.push_back(fmt::format("{} {} {} {} {} {:d}{:d}", p.kind, p.name, p.rank, p.layout,
                                     p.alignment, p.is_read, p.is_written));
  }
  EXPECT_THAT(parameters, ElementsAre("in x 2 rows 8 10", "scalar bias 0  0 00",
                                      "inout y 1 contiguous 2 01", "scalar unused 0  0 00"));
  EXPECT_EQ(info.threads, std::nullopt);
  EXPECT_EQ(info.max_threads, 96);
  EXPECT_EQ(info.private_bytes, 20);
  ASSERT_EQ(info.requirements.size(), 1);
  EXPECT_EQ(info.requirements[0].condition, "eq(rem(x.extent(1), 3), 0)");
}

TEST(KernelInfo, ListsTheArgumentsOfTheSource) {
  const KernelInfo info = kernel_info(described(), Target::named("sm_80"));
  std::vector<std::string> slots;
  for (const SlotInfo& s : info.slots) {
    slots.push_back(fmt::format("{} {} {}+{}", s.name, s.role, s.offset, s.size));
  }
  EXPECT_THAT(slots, ElementsAre("x_data pointer 0+8", "y_data pointer 8+8",
                                 "x_stride0 stride 16+4", "bias_value value 20+2"));
  EXPECT_THAT(kernel_source(described(), Target::named("sm_80")),
              AllOf(HasSubstr(info.entry + "("), HasSubstr("i32 x_stride0,\n    f16 bias_value)")));
}

TEST(Passes, ShowTheirResultByName) {
  const Target target = Target::named("cpu");
  EXPECT_THAT(pass_names(target), testing::Contains("widen-narrow-types"));
  EXPECT_THAT(kernel_ir_after(described(), target, "expand-ops"), HasSubstr("f16 = add"));
  EXPECT_THAT(kernel_ir_after(described(), target, "widen-narrow-types"), HasSubstr("f32 = add"));
  EXPECT_THAT(refusal_of([&] { kernel_ir_after(described(), target, "split-vectors"); }),
              HasSubstr("the passes for cpu are expand-messages, expand-ops"));
}

TEST(LlvmSource, MovesNeighbouringLanesAsOneVector) {
  const auto source = [](const std::function<Val()>& index) {
    const KernelDef kernel = define_kernel("copy", [&](Kernel& k) {
      k.threads(64);
      k.out("y", f32).store(global_id(), k.in("x", f32).load(index()));
    });
    return kernel_source(kernel, Target::named("avx2"));
  };
  const auto is_plain = AllOf(Not(HasSubstr("gather")), Not(HasSubstr("masked")));
  EXPECT_THAT(source([] { return global_id() + 5; }), is_plain);
  EXPECT_THAT(source([] { return 999 - global_id(); }), is_plain);
  EXPECT_THAT(source([] { return subgroup_id(); }), is_plain);
  EXPECT_THAT(source([] { return global_id() * 3; }), HasSubstr("gather"));
}

TEST(LlvmSource, StreamsNoStoreThatAnAtomicMightPublish) {
  for (const bool publishes : {false, true}) {
    const KernelDef kernel = define_kernel("stream", [&](Kernel& k) {
      const View y = k.out("y", i32, {.alignment = 16});
      y.store(4 * thread_id() + 4, splat(1, 4), {.cache = CacheHint::streaming});
      if (publishes) y.atomic_store(0, 1, {MemoryOrder::release});
    });
    const std::string source = kernel_source(kernel, Target::named("avx2"));
    EXPECT_EQ(source.find("nontemporal") == std::string::npos, publishes);
  }
}

}  // namespace
}  // namespace lanewise
