// Matrix instructions.

#include "check/hopper.h"

namespace lanewise {
namespace {

const std::string busy = "variable of an unfinished product";
const Trial team = on_hopper({1, 128});

constexpr int row_elements = 16;

View declare_tile(const Views& v, int threads = 128) {
  v.k.threads(threads);
  return v.k.shared("tile", f16, {128 * row_elements});
}

/// A tile in which these rows hold ones, ready for a product.
View tile_of_ones(const Views& v, int rows = 128, int threads = 128) {
  const View tile = declare_tile(v, threads);
  tile.store(thread_id() * row_elements, splat(Val(f16, 1), row_elements),
             {.mask = thread_id() < rows});
  if (v.k.target().has_async_units) proxy_fence();
  barrier();
  return tile;
}

/// The index is the caller's, since a report names its line.
SharedMatrix at(const View& tile, const Operand& index) { return {tile, index, 64, 32}; }

TEST(Products, WhoseSumsAreTouchedBeforeTheWait) {
  for (const bool writes : {false, true}) {
    const auto kernel = [=](const Views& v) {
      const View tile = tile_of_ones(v);
      Var sums = splat(0.F, 4);
      multiply_async({&sums}, at(tile, 0), at(tile, 0), {});  // and here
      wait_for_multiplies(1);
      writes ? void(sums = 1) : v.y.store(thread_id(), cast(sum(sums), i32));  // here
      wait_for_multiplies();
    };
    expect_fault(busy, kernel, team);
  }
}

TEST(Products, WhoseAIsWrittenBeforeTheWait) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v);
    Var sums = splat(0.F, 4);
    Var a = splat(0U, 4);
    multiply_async({&sums}, {&a}, at(tile, 0), {});  // and here
    v.y.store(thread_id(), cast(sum(a), i32));
    a = 1;  // here
    wait_for_multiplies();
  };
  expect_fault(busy, kernel, team);
}

TEST(Products, WhoseAIsDeclaredAgainBeforeTheWait) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v);
    Var sums = splat(0.F, 4);
    for (const Val round : range(2)) {
      Var a = splat(cast(round, u32), 4);              // here
      multiply_async({&sums}, {&a}, at(tile, 0), {});  // and here
      wait_for_multiplies(1);
    }
    wait_for_multiplies();
  };
  expect_fault(busy, kernel, team);
}

TEST(Products, ThatShareSomeOfTheirSums) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v);
    Var left = splat(0.F, 4);
    Var right = splat(0.F, 4);
    multiply_async({&left}, at(tile, 0), at(tile, 0), {});          // and here
    multiply_async({&left, &right}, at(tile, 0), at(tile, 0), {});  // here
    wait_for_multiplies();
  };
  expect_fault(busy, kernel, team);
}

TEST(Products, FinishInOrder) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v);
    Var first = splat(0.F, 4);
    Var second = splat(0.F, 4);
    for (int round = 0; round < 3; ++round) {
      Var a = bitcast(splat(Val(f16, round), 8), u32);
      multiply_async({&first}, {&a}, at(tile, 0), {});
    }
    multiply_async({&second}, at(tile, 0), at(tile, 0), {});
    wait_for_multiplies(1);
    v.flags.store(thread_id(), cast(sum(first), i32));
    wait_for_multiplies();
  };
  expect_clean({4 * 16 * 3}, kernel, team);
}

TEST(Products, WhoseOperandIsOverwrittenBeforeAllFourHaveWaited) {
  const auto kernel = [](bool has_barrier) {
    return [=](const Views& v) {
      const View tile = tile_of_ones(v);
      Var sums = splat(0.F, 4);
      multiply_async({&sums}, at(tile, 1024), at(tile, 0), {});  // and here
      wait_for_multiplies();
      if (has_barrier) barrier();
      in_thread(0, [&] { tile.store(5, 0); });  // here
    };
  };
  EXPECT_THAT(expect_fault(race, kernel(false), team), HasSubstr("wait_for_multiplies()"));
  expect_clean({}, kernel(true), team);
}

TEST(Products, WhoseSlotIsReleasedAStepEarly) {
  const auto kernel = [](int unfinished) {
    return [=](const Views& v) {
      const View tile = tile_of_ones(v, 128, 256);
      const PhaseBarriers empty = ready_barrier("empty", 4);
      const auto refill = [&] {
        empty.wait(0, 0);
        tile.store(thread_id(), 0);  // and here
      };
      const auto consume = [&] {
        Var sums = splat(0.F, 4);
        multiply_async({&sums}, at(tile, 0), at(tile, 0), {});  // here
        wait_for_multiplies(unfinished);
        when(lane_id() == 1, [&] { empty.arrive(0); });
        wait_for_multiplies();
      };
      split_roles({{128, 0, refill}, {128, 0, consume}});
    };
  };
  expect_fault(race, kernel(1), on_hopper({1, 256}));
  expect_clean({}, kernel(0), on_hopper({1, 256}));
}

TEST(Products, WithNoProxyFence) {
  const auto kernel = [](const Views& v) {
    const View tile = declare_tile(v);
    tile.store(thread_id() * 8, splat(Val(f16, 1), 8));  // and here
    barrier();
    Var sums = splat(0.F, 4);
    multiply_async({&sums}, at(tile, 0), at(tile, 0), {});  // here
    wait_for_multiplies();
  };
  expect_fault("missing proxy fence for shared array 'tile'", kernel, team);
}

TEST(Products, ThatAreMisplacedOrUnfinished) {
  const auto expect = [](const std::string& fault, int a, int b) {
    const auto kernel = [=](const Views& v) {
      const View tile = tile_of_ones(v);
      Var sums = splat(0.F, 4);
      multiply_async({&sums}, at(tile, a), at(tile, b), {});  // here
    };
    expect_fault(fault, kernel, team);
  };
  expect("misaligned access to shared array 'tile'", 4 * row_elements, 0);
  expect("misaligned access to shared array 'tile'", 0, 8);
  expect("out-of-bounds access to shared array 'tile'", 72 * row_elements, 0);
  expect("out-of-bounds access to shared array 'tile'", 0, -8 * row_elements);
  expect("unfinished multiply_async", 64 * row_elements, 120 * row_elements);
}

TEST(Products, ThatTheSubgroupsDoNotMakeAlike) {
  const auto expect = [](int threads, int step, const char* note) {
    const auto kernel = [=](const Views& v) {
      const View tile = tile_of_ones(v);
      Var sums = splat(0.F, 4);
      when(thread_id() < threads, [&] {
        multiply_async({&sums}, at(tile, subgroup_id() * step), at(tile, 0), {});  // here
      });
      wait_for_multiplies();
    };
    EXPECT_THAT(expect_fault("divergent multiply_async", kernel, team), HasSubstr(note));
  };
  expect(96, 0, "thread 96 ends without it");
  expect(112, 0, "thread 112 takes another path");
  expect(128, 256, "the same whole matrices");
}

TEST(Products, SpoilOnlyTheRowsAndColumnsOfUnspecifiedValues) {
  const auto storing = [](int rows, int columns) {
    return [=](const Views& v) {
      const View tile = tile_of_ones(v, 19);
      Var sums = splat(0.F, 4);
      multiply_async({&sums}, at(tile, 0), at(tile, 16 * row_elements), {});  // here
      wait_for_multiplies();
      const Val row = subgroup_id() * 16 + lane_id() / 4 + iota(i32, 4) / 2 * 8;
      const Val column = lane_id() % 4 * 2 + iota(i32, 4) % 2;
      const Val kept = select((row < rows) & (column < columns), sums, 0);
      v.flags.store(thread_id() * 4, cast(kept, i32));  // and here
    };
  };
  expect_clean({16, 16, 16, 16, 16, 0, 16, 0}, storing(19, 3), team);
  expect_fault("uninitialised read of shared array 'tile'", storing(20, 3), team);
  expect_fault("uninitialised read of shared array 'tile'", storing(19, 4), team);
}

TEST(Matrices, MayCarryUnspecifiedValuesThatAreDropped) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v, 11, 32);
    const Val a = load_matrices(tile, lane_id() % 16 * row_elements + lane_id() / 16 * 8, 4);
    const Val sums = mma(a, swizzle(a, {2, 3, 6, 7}), splat(0.F, 4));
    const View out = v.k.shared("out", f16, {16 * 8});
    store_matrices(out, lane_id() * 8, cast(sums, f16));
    subgroup_barrier();
    const Val is_kept = (lane_id() < 11) & (iota(i32, 8) < 3);
    const Val row = out.load(lane_id() * 8, {.width = 8, .mask = is_kept});
    v.flags.store(lane_id(), cast(sum(row), i32));
  };
  expect_clean({48, 48}, kernel, on_hopper({1, 32}));
}

TEST(Matrices, SpoilAWholeRowWithOneUnspecifiedElement) {
  const auto kernel = [](const Views& v) {
    const View tile = declare_tile(v, 32);
    tile.store(lane_id() * 8, splat(Val(f16, 1), 8), {.mask = lane_id() * 8 + iota(i32, 8) != 7});
    subgroup_barrier();
    const Val a = load_matrices(tile, lane_id() * 8, 4, true);  // here
    const Val sums = cast(mma(a, splat(Val(f16, 0), 4), splat(0.F, 4)), i32);
    v.y.store(lane_id(), sums.element(0), {.mask = lane_id() < 28});
    v.y.store(32, sums.element(1), {.mask = lane_id() == 31});  // and here
  };
  expect_fault("uninitialised read of shared array 'tile'", kernel, on_nvidia({1, 32}));
}

TEST(Matrices, WithRowsThatAreMisplaced) {
  const auto expect = [](const std::string& fault, int first) {
    const auto kernel = [=](const Views& v) {
      const Val blocks = load_matrices(tile_of_ones(v, 32, 32), first + lane_id() * 8, 2);  // here
      v.y.store(lane_id(), cast(sum(blocks), i32));
    };
    expect_fault(fault, kernel, on_nvidia({1, 32}));
  };
  expect("misaligned access to shared array 'tile'", 4);
  expect("out-of-bounds access to shared array 'tile'", 128 * row_elements - 15 * 8);
}

TEST(Matrices, ThatAreReadWithNoBarrierAfterTheirStore) {
  const auto kernel = [](const Views& v) {
    const View tile = declare_tile(v, 32);
    store_matrices(tile, lane_id() * 8, splat(Val(f16, 1), 8));  // and here
    v.y.store(lane_id(), cast(tile.load(lane_id()), i32));       // here
  };
  expect_fault(race, kernel, on_hopper({1, 32}));
}

TEST(Matrices, AreReadOnceAnyLaneHasGoneOn) {
  const auto kernel = [](const Views& v) {
    const View tile = tile_of_ones(v, 64, 64);
    const PhaseBarriers empty = ready_barrier("empty", 1);
    when(subgroup_id() == 0, [&] {
      v.flags.store(lane_id(), cast(sum(load_matrices(tile, lane_id() * 8, 4)), i32));
      in_thread(3, [&] { empty.arrive(0); });
    }).otherwise([&] {
      empty.wait(0, 0);
      tile.store(lane_id() * 8, 0);
    });
  };
  expect_clean({8}, kernel, on_hopper({1, 64}));
}

TEST(Matrices, ThatSomeLanesSkip) {
  const auto kernel = [](const Views& v) {
    v.k.threads(32);
    const int blocks = v.k.target().matrix_atom == MatrixAtom::m8n8 ? 1 : 2;
    when(lane_id() < 16, [&] {
      const Val sums = splat(1.F, 2 * blocks);
      v.y.store(lane_id(), cast(sum(mma(sums, splat(1.F, 2), sums)), i32));  // here
    });
  };
  expect_fault("divergent mma", kernel, {{1, 32}, {"sm_86", "metal"}});
}

}  // namespace
}  // namespace lanewise
