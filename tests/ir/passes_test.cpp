// What becomes of a kernel between its trace and its source.

#include <lanewise/codegen/inspect.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

using Body = std::function<void(Kernel& k, const View& x, const View& y)>;

KernelDef kernel_of(const Body& body) {
  return define_kernel("test", [=](Kernel& k) {
    k.threads(64);
    const View x = k.in("x", i32, {.alignment = 16});
    body(k, x, k.out("y", i32, {.alignment = 16}));
  });
}

/// The IR's statements, without the declarations.
std::string code_of(const Body& body) {
  const std::string text = kernel_ir(kernel_of(body), Target::named("sm_80"));
  return text.substr(text.find("{\n"));
}

std::string code_of(const std::function<Val(const Val&)>& formula) {
  return code_of([&](Kernel&, const View& x, const View& y) { y.store(0, formula(x.load(0))); });
}

KernelInfo info_of(const Body& body, const char* target = "sm_80") {
  return kernel_info(kernel_of(body), Target::named(target));
}

TEST(Printing, ShowsDeclarationsAndNestedRegions) {
  const KernelDef kernel = kernel_of([](Kernel& k, const View& x, const View& y) {
    k.require(x.size() > 3, "x is short");
    for (const Val i : range(x.size())) {
      when(i == thread_id(), [&] { y.atomic_add(1, x.load(i)); }).otherwise([] { fence(); });
    }
  });
  EXPECT_EQ(kernel_ir(kernel, Target::named("cpu")), R"(kernel test
  threads 64
  index i32
  in x: i32, rank 1, contiguous, aligned to 16
  out y: i32, rank 1, contiguous, aligned to 16
  require lt(3, x.extent(0))
{
  %0: i32 = range 0, x.extent(0), 1 {
    %1: bool = eq %0, thread_id
    when %1 {
      %2: i32 = load x, %0, true, 0 [align 4]
      %3: i32 = atomic_combine y, 1, %2 [add, relaxed, device]
    } otherwise {
      fence [acquire_release, device]
    }
  }
}
)");
}

/// One expression, whose independent parts are traced in the given order.
KernelDef traced_in(const std::array<int, 4>& order) {
  return kernel_of([=](Kernel& k, const View& x, const View& y) {
    const Val scale = k.scalar("scale", i32);
    Var total = x.load(0);
    for (const Val i : range(x.size())) {
      const std::array<std::function<Val()>, 4> steps{
          [&] { return x.load(i * 3 + group_id()) / scale; },
          [&] { return sum(x.load(4 * x.load(lane_id()), {.width = 4})); },
          [&] { return shuffle_xor(total, 2) * (i * 3); },
          [&] { return total + subgroup_id() + 7; }};
      std::array<std::optional<Val>, 4> parts;
      for (const int step : order) parts.at(step).emplace(steps.at(step)());
      when(*parts[3] > 0, [&] { total = *parts[1] - *parts[0]; });
      y.store(i, *parts[2]);
    }
  });
}

TEST(CanonicalOrder, HidesTheOrderInWhichTheHostEvaluatedOperands) {
  for (const char* name : {"sm_80", "cpu"}) {
    const Target target = Target::named(name);
    std::array order{0, 1, 2, 3};
    const KernelDef first = traced_in(order);
    while (std::ranges::next_permutation(order).found) {
      ASSERT_EQ(kernel_ir(traced_in(order), target), kernel_ir(first, target));
      ASSERT_EQ(kernel_source(traced_in(order), target), kernel_source(first, target));
    }
  }
}

TEST(Folding, GivesEqualExpressionsOneForm) {
  using V = const Val&;
  const std::string itself = code_of([](V a) { return a; });
  EXPECT_EQ(code_of([](V a) { return ~~((a + 3 - 3) * 1 / 1 | 0) << 0 & -1; }), itself);
  EXPECT_EQ(code_of([](V a) { return select(Val(2) < 3, a, 0); }), itself);
  EXPECT_EQ(code_of([](V a) { return bitcast(bitcast(a, u8), i32); }), itself);
  EXPECT_EQ(code_of([](V a) { return swizzle(pack({Val(1), a}), {1, 0}).element(0); }), itself);
  EXPECT_EQ(code_of([](V a) { return 2 * (a + 1) + 5; }), code_of([](V a) { return a * 2 + 7; }));
  EXPECT_EQ(code_of([](V) { return thread_id() / 8; }),
            code_of([](V) { return thread_id() >> 3; }));
  EXPECT_THAT(code_of([](V a) { return a / 8; }), HasSubstr("div"));
}

TEST(ValueNumbering, MergesEqualArithmeticButNotLoads) {
  const KernelInfo info = info_of([](Kernel&, const View& x, const View& y) {
    y.store(0, x.load(thread_id() * 3));
    when(group_id() == 0, [&] { y.store(1, x.load(thread_id() * 3)); });
  });
  EXPECT_EQ(info.op_counts.at("mul"), 1);
  EXPECT_EQ(info.op_counts.at("load"), 2);
}

TEST(DeadCode, GoesButEffectsStay) {
  const auto effects = [](Kernel&, const View&, const View& y) {
    y.atomic_add(0, 1);
    barrier();
  };
  const auto padded = [&](Kernel& k, const View& x, const View& y) {
    Var unused = x.load(0);
    for (const Val i : range(x.size())) when(i > 2, [&] { unused += shuffle(unused, i); });
    y.store(0, unused, {.mask = false});
    return_if(false);
    effects(k, x, y);
  };
  EXPECT_EQ(code_of(padded), code_of(effects));
  EXPECT_THAT(code_of(effects), AllOf(HasSubstr("atomic_combine"), HasSubstr("barrier")));
}

TEST(SharedPlacement, ReusesMemoryOnlyAcrossABarrierOutsideLoops) {
  const auto pass_on = [](Kernel& k, const View& y) {
    const View array = k.shared("array", u8, {100});
    array.store(thread_id(), 1);
    barrier();
    y.store(thread_id(), cast(array.load(0), i32));
  };
  const auto twice = [&](bool is_parted) {
    return [=](Kernel& k, const View&, const View& y) {
      k.shared("unused", f32, {1000});
      pass_on(k, y);
      if (is_parted) barrier();
      pass_on(k, y);
    };
  };
  const auto in_loop = [&](Kernel& k, const View& x, const View& y) {
    for ([[maybe_unused]] const Val i : range(x.size())) twice(true)(k, x, y);
  };
  EXPECT_EQ(info_of(twice(true)).shared_bytes, 112);
  EXPECT_EQ(info_of(twice(false)).shared_bytes, 224);
  EXPECT_EQ(info_of(in_loop).shared_bytes, 224);
}

TEST(VectorSplitting, MovesAsMuchAtOnceAsTheAlignmentAllows) {
  const auto loads = [](const LoadOptions& options) {
    return info_of([&](Kernel&, const View& x, const View& y) { y.store(0, x.load(0, options)); })
        .op_counts.at("load");
  };
  EXPECT_EQ(loads({.width = 8}), 2);
  EXPECT_EQ(loads({.width = 6}), 3);
  EXPECT_EQ(loads({.width = 8, .aligned = false}), 8);
}

TEST(ExitFlattening, LeavesNoReturnOnACpu) {
  const Body body = [](Kernel&, const View& x, const View& y) {
    for (const Val i : range(8)) return_if(x.load(i) == thread_id());
    y.store(thread_id(), 1);
  };
  EXPECT_TRUE(info_of(body).op_counts.contains("return_if"));
  EXPECT_FALSE(info_of(body, "cpu").op_counts.contains("return_if"));
}

TEST(ExitFlattening, KeepsABarrierThatComesBeforeTheFirstDivergentExit) {
  const Body body = [](Kernel&, const View& x, const View& y) {
    when(group_id() < 9, [&] {
      when(group_id() < 5, [&] { return_if(x.load(0) == 1); });
      barrier();
      return_if(thread_id() == 3);
    });
    y.store(thread_id(), 1);
  };
  EXPECT_EQ(info_of(body, "cpu").op_counts.at("barrier"), 1);
}

TEST(Targets, AreKnownByName) {
  for (const std::string& name : Target::names()) EXPECT_EQ(Target::named(name).name, name);
  EXPECT_EQ(Target::named("sm_89").max_shared_bytes, 99 << 10);
  EXPECT_EQ(Target::named("sm_90a").max_shared_bytes, 227 << 10);
  for (const char* name : {"sm_75", "sm_", "sm_80x", "gpu"}) {
    EXPECT_THAT(refusal_of([&] { Target::named(name); }), HasSubstr("the targets are sm_80"));
  }
}

}  // namespace
}  // namespace lanewise
