// How the language refuses a wrong use of the ops that only some targets have.

#include <lanewise/codegen/inspect.h>

#include "dsl/extensions.h"

namespace lanewise {
namespace {

/// What each mistaken kernel may use. It has 128 threads.
struct AsyncGiven {
  Kernel& k;
  View x;     ///< A flat input of f16, aligned to 16 bytes.
  View y;     ///< An output matrix, which is aligned too.
  View tile;  ///< Shared, of f16.
  Val zero;

  Box box(int rows = 8, int row_bytes = 128) const { return {y, {zero, zero}, rows, row_bytes}; }
  SharedMatrix matrix(int rows = 64) const { return {tile, 0, rows}; }
};
using A = const AsyncGiven&;

void expect_mistake(const std::function<void(A)>& body, const char* problem,
                    const char* target = "sm_90a") {
  const KernelDef kernel = define_kernel("mistaken", [&](Kernel& k) {
    k.threads(128);
    body({k, k.in("x", f16, {.alignment = 16}), k.out("y", f16, aligned_matrix),
          k.shared("tile", f16, {4096}), Val(0)});
  });
  EXPECT_THAT(
      error_of(ErrorCode::invalid_kernel, [&] { kernel_ir(kernel, Target::named(target)); }),
      AllOf(HasSubstr("extension_mistakes_test.cpp:"), HasSubstr(problem)));
}

Val halves(int width) { return splat(Val(f16, 1), width); }

/// Of `width` sums for each lane.
void multiply(int width, const SharedMatrix& a, const SharedMatrix& b,
              const MultiplyOptions& options = {}) {
  Var sums = splat(0.F, width);
  multiply_async({&sums}, a, b, options);
}

TEST(ExtensionMistakes, OnATargetWithoutTheOp) {
  const auto large_mma = [](A g) {
    g.tile.store(0, cast(mma(halves(8), halves(4), splat(0.F, 4)), f16));
  };
  expect_mistake(large_mma, "metal has no mma", "metal");
  expect_mistake([](A g) { copy_async(g.tile, 0, g.x, 0, 8, 8); }, "has no copy_async", "cpu");
  expect_mistake([](A g) { store_box(g.box(), g.tile, 0); }, "sm_120 has no store_box", "sm_120");
  expect_mistake([](A g) { multiply(4, g.matrix(), g.matrix()); }, "has no multiply_async",
                 "sm_80");
  expect_mistake([](A g) { g.k.cluster(2); }, "a cluster has 1 to 1 groups on sm_80", "sm_80");
}

TEST(ExtensionMistakes, WithMatrices) {
  expect_mistake([](A) { mma(halves(4), halves(4), splat(0.F, 4)); },
                 "no matrix atom adds f16x4 times");
  expect_mistake([](A) { mma(halves(8), halves(4), halves(4)); }, "no matrix atom");
  expect_mistake([](A g) { load_matrices(g.tile, 0, 3); }, "2, 4 or 8 elements");
  expect_mistake([](A g) { load_matrices(g.k.shared("words", u32, {64}), 0, 1); }, "not 2 of u32");
  expect_mistake([](A g) { load_matrices(g.x, 0, 1); }, "needs a shared array");
  expect_mistake([](A g) { store_matrices(g.tile, 0, cast(halves(2), bf16)); },
                 "the blocks are bf16");
}

TEST(ExtensionMistakes, WithProducts) {
  expect_mistake([](A g) { multiply(2, g.matrix(), g.matrix()); }, "but got f16, 4 and 16");
  expect_mistake([](A g) { multiply(132, g.matrix(), g.matrix()); }, "but got f16, 264 and 16");
  expect_mistake([](A g) { multiply(4, g.matrix(), g.matrix(), {.depth = 24}); }, "f16, 8 and 24");
  expect_mistake([](A g) { multiply(4, g.matrix(), g.matrix(), {.adds = 1}); }, "must be a bool");
  expect_mistake([](A g) { multiply(4, g.matrix(56), g.matrix()); },
                 "at least 64 here, but has 56");
  expect_mistake([](A g) { multiply(4, g.matrix(), g.matrix(12)); }, "a multiple of 8 rows");
  expect_mistake([](A g) { multiply(4, g.matrix(), {g.tile, 0, 8, 16}); }, "32, 64 or 128 bytes");
  expect_mistake([](A g) { multiply(4, {g.k.shared("a", bf16, {4096}), 0, 64}, g.matrix()); },
                 "mixes bf16 and f16");
  const auto with_words = [](DType dtype, int width) {
    return [=](A g) {
      Var sums = splat(0.F, 4);
      Var a = splat(Val(dtype, 0), width);
      multiply_async({&sums}, {&a}, g.matrix(), {});
    };
  };
  expect_mistake(with_words(u32, 8), "a depth of 16 needs 4 words of a, but got 8");
  expect_mistake(with_words(i32, 4), "needs variables of u32");
  expect_mistake([](A) { wait_for_multiplies(-1); }, "a count cannot be -1");
}

TEST(ExtensionMistakes, WithCopies) {
  expect_mistake([](A g) { copy_async(g.tile, 0, g.x, 0, 1, 1); }, "4, 8 or 16 bytes, not 2");
  expect_mistake([](A g) { copy_async(g.tile, 0, g.k.in("z", f32), 0, 2, 2); }, "cannot convert");
  expect_mistake([](A g) { copy_async(g.tile, 0, g.k.in("z", f16), 0, 2, 2); },
                 "aligned to 4 bytes");
  expect_mistake([](A g) { copy_async(g.tile, 0, g.tile, 0, 2, 2); },
                 "needs a view in place of 'tile'");
  expect_mistake([](A g) { copy_async(g.tile, 0, g.x, 0, 2, iota(i32, 2)); }, "must be a scalar");
}

TEST(ExtensionMistakes, WithBoxes) {
  expect_mistake([](A g) { store_box(g.box(257), g.tile, 0); }, "1 to 256 rows");
  expect_mistake([](A g) { store_box(g.box(8, 256), g.tile, 0); }, "32, 64 or 128 bytes");
  expect_mistake([](A g) { store_box({g.x, {g.zero}, 8}, g.tile, 0); }, "a view of rank 2 to 5");
  expect_mistake([](A g) { store_box({g.y, {g.zero}, 8}, g.tile, 0); }, "needs 2 positions");
  expect_mistake([](A g) { store_box({g.y[0], {g.zero}, 8}, g.tile, 0); },
                 "cannot be indexed first");
  const auto to = [](const View& view, A g) { store_box({view, {g.zero, g.zero}, 8}, g.tile, 0); };
  expect_mistake([&](A g) { to(g.k.in("z", f16, aligned_matrix), g); }, "declared with in()");
  expect_mistake([&](A g) { to(g.k.out("z", f16, {.rank = 2}), g); }, "aligned to 16 bytes");
  expect_mistake([](A) { PhaseBarriers("full", 1).init(0, 0); }, "arrivals, not 0");
}

TEST(ExtensionMistakes, WithRolesAndClusters) {
  const Block idle = [] {};
  expect_mistake([&](A) { split_roles({{64, 0, idle}}); }, "the roles have 64 threads");
  expect_mistake([&](A) { split_roles({{48, 0, idle}, {80, 0, idle}}); },
                 "a multiple of 32 threads");
  expect_mistake([&](A) { split_roles({{64, 40, idle}, {64, 40, idle}}); },
                 "a multiple of 128 threads");
  expect_mistake([&](A) { split_roles({{128, 44, idle}}); }, "cannot have 44 registers");
  const auto greedy = [&](A g) {
    g.k.resident_groups(4);
    split_roles({{128, 256, idle}});
  };
  expect_mistake(greedy, "the roles need 32768 registers");
  expect_mistake([](A g) { g.k.cluster(9); }, "1 to 8 groups");
  const auto divergent = [](A g) {
    g.k.cluster(2);
    when(thread_id() < 32, [] { cluster_barrier(); });
  };
  expect_mistake(divergent, "every thread of a group must reach a barrier");
}

TEST(ExtensionMistakes, WithEarlyStart) {
  expect_mistake([](A) { when(group_id() > 0, [] { wait_for_earlier_launches(); }); },
                 "outside any branch");
  const auto before_the_wait = [](const std::function<void(A)>& body) {
    return [=](A g) {
      body(g);
      wait_for_earlier_launches();
    };
  };
  expect_mistake(before_the_wait([](A g) { g.y[0].store(0, 1); }), "neither return nor write");
  expect_mistake(before_the_wait([](A) { return_if(group_id() > 0); }), "neither return nor write");
}

TEST(ExtensionMistakes, AtTheLaunch) {
  const Device device = device_with(&Target::has_async_units);
  const auto kernel = [](Kernel& k) {
    k.threads(1);
    k.cluster(2);
    const Box box{k.in("x", f16, aligned_matrix), {Val(0), Val(0)}, 8};
    load_box(k.shared("tile", f16, {512}), 0, box, PhaseBarriers("full", 1), 0);
  };
  const Tensor x = Tensor::zeros(device, f16, {8, 64});
  EXPECT_THAT(refusal_of([&] { launch(kernel, {3}, {{"x", x}}); }), HasSubstr("the cluster's 2"));
  EXPECT_THAT(refusal_of([&] { launch(kernel, {2}, {{"x", x.slice(0, 0, 0)}}); }),
              HasSubstr("a view that is copied in boxes"));
}

}  // namespace
}  // namespace lanewise
