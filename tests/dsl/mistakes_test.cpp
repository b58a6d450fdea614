// What an author can get wrong, and how it is reported.

#include <optional>

#include <fmt/format.h>

#include <lanewise/codegen/inspect.h>
#include <lanewise/tile/reduce.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

template <class T>
concept CanBranch = requires(T value) { static_cast<bool>(value); };
template <class T>
concept CanShortCircuit = requires(T a) { a&& a; } || requires(T a) { a || true; };
template <class T>
concept CanCombineBits = requires(T a) { (a & a) | true; };

static_assert(CanBranch<int> && CanShortCircuit<int> && CanCombineBits<Val> && CanCombineBits<Var>);
static_assert(!CanBranch<Val> && !CanBranch<Var&> && !CanShortCircuit<Val> &&
              !CanShortCircuit<Var&>);
static_assert(!std::is_assignable_v<Val&, Val> && !std::is_convertible_v<int, Val>);
static_assert(!std::is_copy_constructible_v<Var> && !std::is_move_constructible_v<Var>);
static_assert(std::is_assignable_v<Var&, Val> && std::is_assignable_v<Var&, int>);
static_assert(!std::is_copy_constructible_v<Range> && !std::is_copy_constructible_v<Kernel>);

/// What each mistaken kernel may use.
struct Given {
  Kernel& k;
  View x;
  View y;
  Val real;
  Val whole;
};
using G = const Given&;

std::string report_of(const std::function<void(G)>& body, const char* target = "sm_80") {
  const KernelDef kernel = define_kernel("mistaken", [&](Kernel& k) {
    body({k, k.in("x", f32), k.out("y", f32), k.scalar("real", f32), thread_id()});
  });
  return error_of(ErrorCode::invalid_kernel, [&] { kernel_ir(kernel, Target::named(target)); });
}

std::string place(int line) { return fmt::format("{}:{}", __FILE__, line); }

/// Expects the message to name the line of the call, which must be a single one.
void expect(const std::function<void(G)>& body, const char* problem,
            SourceLocation where = SourceLocation::here()) {
  EXPECT_THAT(report_of(body), AllOf(HasSubstr(place(where.line)), HasSubstr("kernel mistaken: "),
                                     HasSubstr(problem)));
}

TEST(Mistakes, WithTypes) {
  expect([](G g) { g.real + g.whole; }, "add mixes f32 and i32; nothing is promoted");
  expect([](G g) { splat(g.real, 2) * splat(g.real, 3); }, "the widths must match");
  expect([](G g) { g.whole * 1.5; }, "the float 1.5 is mixed with i32");
  expect([](G g) { cast(g.whole, u8) + 256; }, "256 does not fit u8");
  expect([](G g) { cast(g.whole, u32) & -1; }, "-1 does not fit u32");
  expect([](G) { Val(f16, 1e5); }, "does not fit f16");
  expect([](G g) { g.real % 2; }, "needs an integer, but got f32");
  expect([](G g) { ceil_div(g.real, 2); }, "needs an integer, but got f32");
  expect([](G g) { sqrt(g.whole); }, "needs a float");
  expect([](G g) { rsqrt(g.whole); }, "needs a float");
  expect([](G g) { fast_exp2(cast(g.real, f16)); }, "needs f32");
  expect([](G g) { popcount(cast(g.whole, u8)); }, "32 or 64 bits");
  expect([](G g) { rotate_left(g.real, 1); }, "needs an integer");
  expect([](G g) { !g.whole; }, "! needs a bool");
  expect([](G g) { g.whole << g.real; }, "a shift count must be an integer");
  expect([](G g) { select(g.whole, 1, 2); }, "needs bool as its condition");
  expect([](G g) { clamp(g.real, 0, g.whole); }, "mixes f32 and i32");
  expect([](G g) { Var(g.real) += g.whole; }, "mixes f32 and i32");
  expect([](G g) { Var(g.real) = g.whole; }, "mixes f32 and i32");
  expect([](G g) { dot4(g.whole, g.whole, 0); }, "i8 or u8 in fours");
  expect([](G g) { subgroup_reduce(g.real, Combine::bit_or); }, "an integer or a bool");
  expect([](G) { identity_of(Combine::bit_or, f32); }, "an integer or a bool");
}

TEST(Mistakes, WithVectors) {
  expect([](G g) { splat(g.real, 257); }, "1 to 256 elements");
  expect([](G g) { splat(g.real, 2).element(2); }, "picks element 2 of f32x2");
  expect([](G g) { subvector(splat(g.real, 4), 3, 2); }, "picks element 4");
  expect([](G g) { pack({g.real, g.whole}); }, "mixes");
  expect([](G) { pack({}); }, "cannot take 0 operands");
  expect([](G g) { bitcast(g.real, f64); }, "cannot divide f32 into f64");
  expect([](G g) { bitcast(splat(g.real, 128), u8); }, "the widest is 256");
}

TEST(Mistakes, WithViews) {
  expect([](G g) { g.x.store(0, 1); }, "writes 'x', which is declared with in()");
  expect([](G g) { g.y.store(0, g.whole); }, "'y' holds f32, but the value is i32");
  expect([](G g) { g.x.load(g.real); }, "an index must be an integer");
  expect([](G g) { g.x.load(splat(g.whole, 2)); }, "an index must be a scalar");
  expect([](G g) { g.x.load(0, {.width = 0}); }, "width is 1 to 256");
  expect([](G g) { g.x.load(0, {.mask = g.whole}); }, "as its mask");
  expect([](G g) { g.x.load(0, {4, iota(i32, 2) < 1}); }, "a mask of 2 guards 4");
  expect([](G g) { g.x[0]; }, "use load() or store()");
  expect([](G g) { g.x.extent(1); }, "has no axis 1");
  expect([](G g) { g.x.row_count(2); }, "cannot keep 2 axes");
  expect([](G g) { g.k.in("m", f32, {.rank = 2}).load(0); }, "'m' has rank 2");
  expect([](G g) { g.y.atomic_exchange(0, 1); }, "f32 or f64 for an add");
  expect([](G g) { g.k.private_array("p", i32, {1}).atomic_add(0, 1); }, "private array");
  expect([](G g) { g.k.out("n", i32).atomic_load(0, {MemoryOrder::release}); }, "not release");
}

TEST(Mistakes, InDeclarations) {
  expect([](G g) { g.k.scalar("x", f32); }, "already a parameter named 'x'");
  expect([](G g) { g.k.in("a b", f32); }, "not a C identifier");
  expect([](G g) { g.k.in("a", f32, {.rank = 0}); }, "has rank 0");
  expect([](G g) { g.k.in("a", f32, {.alignment = 2}); }, "a power of two from 4 to 16");
  expect([](G g) { g.k.out("a", f32, {.may_alias = "b"}); }, "no earlier view");
  expect([](G g) { g.k.index_type(i64); }, "before the first view");
  expect([](G g) { g.k.threads(1025); }, "1 to 1024 threads");
  expect([](G g) { g.k.threads(8), g.k.threads(8); }, "declared already");
  expect([](G g) { g.k.shared("s", f32, {4, 0}); }, "cannot have the shape [4, 0]");
  expect([](G g) { g.k.shared("s", f32, {50000}).store(0, 1); }, "200000 bytes of shared");
  expect([](G g) { g.k.private_array("p", f32, {70000}); }, "private memory");
  expect([](G g) { g.k.dynamic_shared("a", u8), g.k.dynamic_shared("b", u8); }, "only one");
  expect([](G g) { g.k.require(g.whole > 0, ""); }, "checked before the launch");
  expect([](G) { group_id(3); }, "axes 0 to 2");
}

TEST(Mistakes, InControlFlow) {
  expect([](G g) { when(g.whole, [] {}); }, "needs bool as its condition");
  expect([](G g) { break_if(g.whole == 0); }, "outside any device loop");
  expect([](G) { loop([] {}); }, "would never end");
  expect([](G) { range(0, 4, 0).begin(); }, "a step of zero");
  expect([](G g) { range(g.real).begin(); }, "32 or 64 bits");
  expect([](G g) { when(g.whole < 3, [] { barrier(); }); }, "must reach a barrier");
  expect([](G) { when(subgroup_id() < 3, [] { barrier(); }); }, "must reach a barrier");
  expect([](G g) { return_if(g.x.load(g.whole) > 0), barrier(); }, "must reach a barrier");
  expect([](G g) { loop([&] { barrier(), break_if(g.whole > 0); }); }, "must reach a barrier");
}

TEST(Mistakes, AValueThatEscapesItsRegionShowsBothLines) {
  const int line = __LINE__;
  const std::string report = report_of([](G g) {
    std::optional<Val> escaped;
    when(g.whole == 0, [&] { escaped.emplace(g.x.load(0)); });
    g.y.store(0, *escaped);
  });
  EXPECT_THAT(report, testing::StartsWith(place(line + 4) + ": "));
  EXPECT_THAT(report, HasSubstr("a value made at " + place(line + 3) + " is used outside"));
}

TEST(Mistakes, AHostBreakShowsItsLoop) {
  const int line = __LINE__;
  const std::string report = report_of([](G g) {
    for (const Val i : range(g.whole)) {
      g.y.store(i, 0);
      if (g.k.target().simt) break;
    }
  });
  EXPECT_THAT(report, AllOf(testing::StartsWith(place(line + 2)), HasSubstr("a host `break`")));
}

TEST(Mistakes, ABarrierUnderAVarThatThreadsSetApartShowsTheBranch) {
  const int line = __LINE__;
  const std::string report = report_of([](G g) {
    Var flag = Val(false);
    for (const Val i : range(4)) {
      when(flag, [] {  // The threads agree the first time round.
        barrier();
      });
      when(g.whole == i, [&] { flag = true; });
    }
  });
  EXPECT_THAT(report, testing::StartsWith(place(line + 5)));
  EXPECT_THAT(report, HasSubstr("the control flow at " + place(line + 4)));
}

TEST(Mistakes, InATilePartShowItsCaller) {
  const int line = __LINE__;
  const std::string report = report_of([](G g) {
    when(g.whole < 7, [&] {  // Only some threads enter.
      g.y.store(0, group_sum(g.real));
    });
  });
  EXPECT_THAT(report, AllOf(HasSubstr("reduce.cpp:"), HasSubstr("called from " + place(line + 3))));
  expect([](G g) { team_reduce(g.real, Combine::add, 3); }, "a team of 3");
}

TEST(Mistakes, OutsideAKernel) {
  const std::string report = error_of(ErrorCode::invalid_kernel, [] { thread_id(); });
  EXPECT_THAT(report, AllOf(HasSubstr(place(__LINE__ - 1)), HasSubstr("outside a kernel")));

  std::optional<Val> kept;
  report_of([&](G g) { kept.emplace(g.real); });
  expect([&](G) { *kept + 1; }, "from another trace");
}

TEST(Mistakes, BeyondMetalsLimits) {
  const auto on_metal = [](const std::function<void(G)>& body) { return report_of(body, "metal"); };
  EXPECT_THAT(on_metal([](G g) { g.k.in("d", f64); }), HasSubstr("metal has no f64"));
  EXPECT_THAT(on_metal([](G g) { g.y.store(0, cast(cast(g.whole, f64), f32)); }),
              HasSubstr("metal has no f64"));
  EXPECT_THAT(on_metal([](G g) { g.k.out("n", i64).atomic_add(0, 1); }),
              HasSubstr("no 64-bit atomics"));
  EXPECT_THAT(on_metal([](G g) { g.y.atomic_add(0, 1, {MemoryOrder::release}); }),
              HasSubstr("an order other than relaxed"));
  EXPECT_THAT(on_metal([](G g) { g.k.shared("s", u8, {32769}).store(0, 1); }),
              HasSubstr("metal allows 32768"));
  EXPECT_THAT(on_metal([](G g) {
                for (int i = 0; i < 29; ++i) g.k.in(fmt::format("v{}", i), f32);
              }),
              HasSubstr("31 views, and metal allows 30"));
}

}  // namespace
}  // namespace lanewise
