#include <lanewise/codegen/inspect.h>
#include <lanewise/ops/library.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

std::string source_of(const KernelFunction& function) {
  return kernel_source(define_kernel("tested", function), Target::named("metal"));
}

// The stand-in has one memory for all threads, so it cannot tell what a barrier orders.
TEST(MetalSource, OrdersDeviceMemoryOnlyAtBarriersBetweenAccessesToAWrittenView) {
  const auto with = [](const std::function<void(const View& x, const View& y)>& body) {
    return source_of([&](Kernel& k) {
      const View x = k.in("x", i32);
      body(x, k.inout("y", i32));
    });
  };
  EXPECT_THAT(with([](const View& x, const View& y) {
                const Val first = x.load(thread_id());
                barrier();
                y.store(thread_id(), first + x.load(0));
              }),
              AllOf(HasSubstr("threadgroup_barrier"), Not(HasSubstr("mem_device"))));
  EXPECT_THAT(with([](const View& /*x*/, const View& y) {
                y.store(thread_id(), 1);
                barrier();
                y.store(thread_id() + 64, y.load(0));
              }),
              HasSubstr("mem_device"));
  EXPECT_THAT(with([](const View& x, const View& y) {
                for (const Val i : range(x.size())) {
                  y.store(i * 64 + thread_id(), y.load(i));
                  barrier();
                }
              }),
              HasSubstr("mem_device"));
}

TEST(MetalSource, MakesViewsVolatileThatMayBeOneTensor) {
  const auto with = [](std::string_view alias) {
    return source_of([&](Kernel& k) {
      const Val x = k.in("x", f32).load(thread_id());
      k.out("y", f32, {.may_alias = alias}).store(thread_id(), x);
    });
  };
  EXPECT_THAT(with("x"), HasSubstr("volatile device f32* y_data"));
  EXPECT_THAT(with(""), Not(HasSubstr("volatile")));
}

TEST(MetalSource, AvoidsTheDivisionsThatMetalGetsWrongOrLeavesOpen) {
  const auto with = [](DType dtype, const std::function<Val(const Val&)>& formula) {
    return source_of([&](Kernel& k) { k.out("y", dtype).store(0, formula(k.scalar("x", dtype))); });
  };
  EXPECT_THAT(with(i32, [](const Val& x) { return x % 7; }), Not(HasSubstr("%")));
  EXPECT_THAT(with(u32, [](const Val& x) { return 0xfffffffeU % x; }), HasSubstr("by_halves"));
  EXPECT_THAT(with(u32, [](const Val& x) { return 1000 / x; }), Not(HasSubstr("by_halves")));
}

TEST(MetalSource, UsesSimdgroupMatricesForProductsAndAttention) {
  const Target metal = Target::named("metal");
  for (const char* name : {"matmul", "attention"}) {
    for (const DType dtype : {f32, f16, bf16}) {
      EXPECT_THAT(kernel_source(library_kernels().find(name, dtype, metal), metal),
                  HasSubstr("simdgroup_multiply_accumulate"));
    }
  }
}

TEST(MetalArguments, GiveEachViewASlotAndPackTheRestIntoTheNext) {
  const KernelDef kernel = define_kernel("tested", [](Kernel& k) {
    const Val small = k.scalar("small", u8);
    const View x = k.in("x", i64);
    const Val large = k.scalar("large", i64);
    const Val last = k.scalar("last", i16);
    k.out("y", i64).store(0, x.load(0) + cast(small, i64) + large + cast(last, i64));
    k.describe_launch("One thread.");
    k.describe_launch("It adds.");
  });
  const KernelInfo info = kernel_info(kernel, Target::named("metal"));
  std::vector<std::tuple<std::string, int, int>> places;
  for (const SlotInfo& slot : info.slots)
    places.emplace_back(slot.parameter, slot.buffer.value_or(-1), slot.offset);
  EXPECT_EQ(places,
            (decltype(places){
                {"x", 0, 0}, {"y", 1, 0}, {"small", 2, 0}, {"large", 2, 8}, {"last", 2, 16}}));
  EXPECT_EQ(info.argument_bytes, 24);
  EXPECT_EQ(info.launch, "One thread. It adds.");
}

}  // namespace
}  // namespace lanewise
