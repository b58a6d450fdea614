// Copies that go on in the background: copy_async, and boxes.

#include "check/hopper.h"

namespace lanewise {
namespace {

TEST(Copies, AResultThatIsUsedBeforeItsWait) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {64});
    copy_async(tile, thread_id(), v.x, thread_id(), 1, 1);  // and here
    commit_copies();
    barrier();
    v.y.store(thread_id(), tile.load(thread_id()));  // here
    wait_for_copies();
  };
  EXPECT_THAT(expect_fault(race, kernel, on_nvidia({1, 64})),
              AllOf(HasSubstr("starts a copy to tile[0]"), HasSubstr("wait_for_copies()")));
}

TEST(Copies, AWaitThatLeavesTheBatchOrComesBeforeItsCommit) {
  for (const bool commits : {false, true}) {
    const auto kernel = [=](const Views& v) {
      const View tile = v.k.shared("tile", i32, {256});
      copy_async(tile, thread_id() * 4, v.x, thread_id() * 4, 4, 4);  // and here
      if (commits) commit_copies();
      wait_for_copies(commits ? 1 : 0);
      v.y.store(thread_id(), tile.load(thread_id() * 4 + 3));  // here
    };
    expect_fault(race, kernel, on_nvidia({1, 64}));
  }
}

TEST(Copies, ABarrierThatComesBeforeTheWait) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {64});
    copy_async(tile, thread_id(), v.x, thread_id(), 1, 1);  // and here
    commit_copies();
    barrier();
    wait_for_copies();
    v.y.store(thread_id(), tile.load(thread_id() ^ 1));  // here
  };
  expect_fault(race, kernel, on_nvidia({1, 64}));
}

TEST(Copies, ASourceThatIsOverwrittenBeforeTheWait) {
  const auto kernel = [](const Views& v) {
    copy_async(v.k.shared("tile", i32, {4}), 0, v.table[0], 0, 4, 4);  // and here
    v.table[0].store(2, 1);                                            // here
  };
  expect_fault("data race on tensor 'table'", kernel, on_nvidia({1, 1}));
}

/// Adds x up through a ring of three slots, with two batches under way.
void add_through_ring(const Views& v) {
  const View tile = v.k.shared("tile", i32, {3, 64});
  const auto start = [&](const Val& step) {
    copy_async(tile[step % 3], thread_id(), v.x, step * 64 + thread_id(), 1, cast(step < 4, i32));
    commit_copies();
  };
  start(Val(0));
  start(Val(1));
  Var total = Val(0);
  for (const Val step : range(5)) {
    wait_for_copies(1);
    barrier();
    start(step + 2);
    total += tile[step % 3].load(63 - thread_id());
  }
  wait_for_copies();
  v.flags.store(thread_id(), total);
}

TEST(Copies, ARingIsClean) { expect_clean({636, 632}, add_through_ring, on_nvidia({1, 64})); }

TEST(Copies, ASlotThatIsRefilledWhileOthersReadIt) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {256});
    for (const Val step : range(2)) {
      copy_async(tile, thread_id() * 4, v.x, 0, 4, 4);  // and here
      commit_copies();
      wait_for_copies();
      barrier();
      v.y.store(step * 64 + thread_id(), tile.load(thread_id()));  // here
    }
  };
  expect_fault(race, kernel, on_nvidia({1, 64}));
}

TEST(Copies, ThatAreMisplaced) {
  const auto expect = [](const std::string& fault, int to, int from, int count) {
    const auto kernel = [=](const Views& v) {
      copy_async(v.k.shared("tile", i32, {2, 8})[0], to, v.table[0], from, 4, count);  // here
    };
    expect_fault(fault, kernel, on_nvidia({1, 1}));
  };
  expect("out-of-bounds access to shared array 'tile'", 8, 0, 0);
  expect("out-of-bounds access to tensor 'table'", 0, 16, 1);
  expect("misaligned access to shared array 'tile'", 2, 0, 4);
  expect("misaligned access to tensor 'table'", 0, 2, 4);
  expect("out-of-bounds count", 0, 0, 5);
  expect("out-of-bounds count", 0, 0, -1);
  expect("unfinished copy_async", 4, 12, 4);
}

TEST(Copies, CarryUnspecifiedValues) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {4});
    copy_async(tile, 0, v.table[9], 0, 4, 2);  // here
    commit_copies();
    wait_for_copies();
    v.y.store(0, tile.load(2));
    v.y.store(1, tile.load(1));  // and here
  };
  expect_fault("uninitialised read of tensor 'table'", kernel, on_nvidia({1, 1}));
}

TEST(Boxes, ThatAreUsedBeforeTheirWait) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {box_elements});
    const PhaseBarriers full = ready_barrier("full", 1);
    in_thread(0, [&] {
      full.arrive(0, box_bytes);
      load_box(tile, 0, box_at(v.table), full, 0);  // and here
    });
    when(subgroup_id() == 0, [&] { full.wait(0, 0); });
    v.y.store(thread_id(), tile.load(thread_id()));  // here
  };
  EXPECT_THAT(expect_fault(race, kernel, on_hopper({1, 64})), HasSubstr("a wait for its phase"));
}

TEST(Boxes, NeedOnlyOneThreadToWaitBeforeABarrier) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {box_elements});
    const PhaseBarriers full = ready_barrier("full", 1);
    in_thread(40, [&] {
      load_box(tile, 0, box_at(v.table, 1, -4), full, 0);
      full.arrive(0, box_bytes);
    });
    in_thread(7, [&] { full.wait(0, 0); });
    barrier();
    v.flags.store(thread_id(), tile.load(thread_id()), {.mask = thread_id() < 56});
  };
  expect_clean({0, 0, 0, 0, 16, 17}, kernel, on_hopper({1, 64}));
}

TEST(Boxes, ThatAreMisplaced) {
  const auto expect = [](const std::string& fault, int index, int column) {
    const auto kernel = [=](const Views& v) {
      const View tile = v.k.shared("tile", i32, {2, 2 * box_elements});
      load_box(tile[0], index, box_at(v.table, 0, column), ready_barrier("full", 1), 0);  // here
    };
    expect_fault(fault, kernel, on_hopper({1, 1}));
  };
  expect("out-of-bounds access to shared array 'tile'", 2 * box_elements, 0);
  expect("misaligned access to shared array 'tile'", 32, 0);
  expect("misaligned access to tensor 'table'", 0, 2);
  expect("unfinished load_box", box_elements, 4);
}

TEST(Boxes, CannotLoadWhatTheLaunchWrote) {
  const auto kernel = [](const Views& v) {
    v.table[1].store(1, 1);  // and here
    proxy_fence();
    const PhaseBarriers full = ready_barrier("full", 1);
    load_box(v.k.shared("tile", i32, {box_elements}), 0, box_at(v.table), full, 0);  // here
  };
  expect_fault("missing proxy fence for tensor 'table'", kernel, on_hopper({1, 1}));
}

/// A tile that all threads have written, ready for any of them to store.
View fenced_tile(const Views& v) {
  const View tile = v.k.shared("tile", i32, {box_elements});
  for (const Val i : range(thread_id(), box_elements, group_size())) tile.store(i, i);
  proxy_fence();
  barrier();
  return tile;
}

TEST(BoxStores, WithAFenceThatIsTooEarly) {
  for (const bool is_before_the_write : {false, true}) {
    const auto kernel = [=](const Views& v) {
      const View tile = v.k.shared("tile", i32, {box_elements});
      if (is_before_the_write) proxy_fence();
      tile.store(thread_id(), 1);  // and here
      if (!is_before_the_write) in_thread(0, [] { proxy_fence(); });
      barrier();
      in_thread(0, [&] { store_box(box_at(v.table), tile, 0); });  // here
    };
    expect_fault("missing proxy fence for shared array 'tile'", kernel, on_hopper({1, 64}));
  }
}

TEST(BoxStores, WhoseSourceIsOverwrittenBeforeTheWait) {
  const auto kernel = [](const Views& v) {
    const View tile = fenced_tile(v);
    in_thread(0, [&] { store_box(box_at(v.table), tile, 0); });  // and here
    wait_for_box_stores();
    tile.store(thread_id(), 0);  // here
  };
  EXPECT_THAT(expect_fault(race, kernel, on_hopper({1, 64})), HasSubstr("wait_for_box_stores()"));
}

TEST(BoxStores, ThatAreReadBack) {
  const auto kernel = [](const Views& v) {
    store_box(box_at(v.table), fenced_tile(v), 0);  // and here
    wait_for_box_stores();
    v.y.store(0, v.table[0].load(0));  // here
  };
  expect_fault("data race on tensor 'table'", kernel, on_hopper({1, 1}));
}

TEST(BoxStores, ThatAreMisplacedOrUnfinished) {
  const auto expect = [](const std::string& fault, int row, int groups) {
    const auto kernel = [=](const Views& v) {
      store_box(box_at(v.table, row), fenced_tile(v), 0);  // here
      wait_for_box_stores(groups == 1 ? 1 : 0);
    };
    expect_fault(fault, kernel, on_hopper({groups, 1}));
  };
  expect("out-of-bounds access to tensor 'table'", -1, 1);
  expect("unfinished store_box", 0, 1);
  expect("data race on tensor 'table'", 0, 2);
}

TEST(BoxStores, MayHoldUnspecifiedValuesOnlyOutsideTheView) {
  const auto from_row = [](int row) {
    return [=](const Views& v) {
      const View tile = v.k.shared("tile", i32, {box_elements});
      tile.store(0, iota(i32, 16));
      proxy_fence();
      store_box(box_at(v.table, row), tile, 0);  // here
      wait_for_box_stores();
    };
  };
  expect_clean({}, from_row(14), on_hopper({1, 1}));
  expect_fault("uninitialised read of shared array 'tile'", from_row(13), on_hopper({1, 1}));
}

}  // namespace
}  // namespace lanewise
