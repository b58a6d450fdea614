// Phase barriers and clusters.

#include "check/hopper.h"

namespace lanewise {
namespace {

const std::string wrong_phase = "wrong phase of phase barrier 'full'";

TEST(Phases, OrderAProducerAndAConsumer) {
  const auto kernel = [](const Views& v) {
    const View slot = v.k.shared("slot", i32, {32});
    const PhaseBarriers full = ready_barrier("full", 32);
    const PhaseBarriers empty = ready_barrier("empty", 32);
    for (const Val round : range(5)) {
      when(subgroup_id() == 0, [&] {
        empty.wait(0, round + 1);
        slot.store(lane_id(), round + lane_id());
        full.arrive(0);
      }).otherwise([&] {
        full.wait(0, round);
        v.flags.store(lane_id(), v.flags.load(lane_id()) + slot.load(31 - lane_id()));
        empty.arrive(0);
      });
    }
  };
  expect_clean({165, 160}, kernel, on_hopper({1, 64}));
}

TEST(Phases, OrderLanesOfOneSubgroup) {
  const auto kernel = [](const Views& v) {
    const PhaseBarriers turns("turns", 32);
    turns.init(lane_id(), 1);
    subgroup_barrier();
    turns.wait(lane_id(), cast(lane_id() == 31, i32));
    v.flags.store(0, v.flags.load(0) + 1);
    when(lane_id() > 0, [&] { turns.arrive(lane_id() - 1); });
  };
  expect_clean({32}, kernel, on_hopper({1, 32}));
}

TEST(Phases, ReleaseNothingThatFollowsTheArrival) {
  const auto kernel = [](const Views& v) {
    const PhaseBarriers full = ready_barrier("full", 1);
    in_thread(0, [&] { full.arrive(0); });
    in_thread(0, [&] { v.flags.store(0, 1); });  // and here
    full.wait(0, 0);
    v.y.store(thread_id(), v.flags.load(0));  // here
  };
  expect_fault("data race on tensor 'flags'", kernel, on_hopper({1, 64}));
}

TEST(Phases, ReleaseNoLoadsOfOtherLanes) {
  const auto kernel = [](const Views& v) {
    const PhaseBarriers empty = ready_barrier("empty", 1);
    when(subgroup_id() == 0, [&] { v.y.store(lane_id(), v.flags.load(0)); });  // and here
    in_thread(0, [&] { empty.arrive(0); });
    in_thread(32, [&] {
      empty.wait(0, 0);
      v.flags.store(0, 1);  // here
    });
  };
  expect_fault("data race on tensor 'flags'", kernel, on_hopper({1, 64}));
}

TEST(Phases, ThatAreUsedWithNoBarrierAfterTheInit) {
  const auto kernel = [](const Views& /*v*/) {
    const PhaseBarriers full("full", 1);
    in_thread(0, [&] { full.init(0, 1); });
    in_thread(32, [&] { full.arrive(0); });  // here
  };
  expect_fault("use before the init of phase barrier 'full'", kernel, on_hopper({1, 64}));
}

TEST(Phases, ThatEveryThreadInitialises) {
  const auto kernel = [](const Views& /*v*/) {
    PhaseBarriers("full", 1).init(0, 1);  // here
  };
  expect_fault("second init of phase barrier 'full'", kernel, on_hopper({1, 64}));
}

TEST(Phases, ThatDoNotExist) {
  const auto expect = [](const std::string& fault, int rank, int index) {
    const auto kernel = [=](const Views& v) {
      v.k.cluster(2);
      ready_barrier("full", 2).arrive_in(rank, index);  // here
    };
    expect_fault(fault, kernel, on_hopper({2, 1}));
  };
  expect("out-of-bounds rank", 2, 0);
  expect("out-of-bounds access to shared array 'full'", 0, 1);
}

TEST(Phases, WithTooFewArrivals) {
  const auto kernel = [](const Views& /*v*/) {
    const PhaseBarriers full = ready_barrier("full", 65);
    full.arrive(0);
    full.wait(0, 0);  // here
  };
  EXPECT_THAT(expect_fault("deadlock", kernel, on_hopper({1, 64})),
              HasSubstr("phase 0 of full[0] has 64 of its 65 arrivals"));
}

TEST(Phases, WithTooManyArrivals) {
  const auto kernel = [](const Views& /*v*/) {
    const PhaseBarriers full = ready_barrier("full", 32);
    full.arrive(0);  // here
    barrier();
    full.wait(0, 0);
  };
  EXPECT_THAT(expect_fault(wrong_phase, kernel, on_hopper({1, 64})), HasSubstr("after a wait"));
}

TEST(Phases, AWaitThatCouldPassAPhaseEarly) {
  const auto kernel = [](bool is_ordered) {
    return [=](const Views& /*v*/) {
      const PhaseBarriers full = ready_barrier("full", 1);
      in_thread(0, [&] { full.arrive(0); });
      if (is_ordered) barrier();
      in_thread(0, [&] {
        full.wait(0, 0);
        full.arrive(0);
      });
      in_thread(32, [&] { full.wait(0, 1); });  // here
    };
  };
  expect_fault(wrong_phase, kernel(false), on_hopper({1, 64}));
  expect_clean({}, kernel(true), on_hopper({1, 64}));
}

TEST(Phases, AWaitThatCouldMissItsPhase) {
  // Which report it is depends on whether the wait does miss it.
  const auto kernel = [](int waiter) {
    return [=](const Views& /*v*/) {
      const PhaseBarriers full = ready_barrier("full", 1);
      in_thread(waiter, [&] { full.wait(0, 1); });  // here
      in_thread(32 - waiter, [&] { full.arrive(0); });
    };
  };
  expect_fault(wrong_phase, kernel(0), on_hopper({1, 64}, false));
  expect_fault("deadlock", kernel(32), on_hopper({1, 64}, false));
}

void load_and_then(const Views& v, const std::function<void(const PhaseBarriers&)>& arrive) {
  const PhaseBarriers full = ready_barrier("full", 1);
  load_box(v.k.shared("tile", i32, {box_elements}), 0, box_at(v.table), full, 0);
  arrive(full);
}

TEST(Phases, WithTooFewBytesAnnounced) {
  for (const int bytes : {-16, 0, box_bytes - 16}) {
    const auto kernel = [=](const Views& v) {
      load_and_then(v, [&](const PhaseBarriers& full) { full.arrive(0, bytes); });  // here
    };
    expect_fault("wrong byte count at phase barrier 'full'", kernel, on_hopper({1, 1}));
  }
}

TEST(Phases, WithTooManyBytesAnnounced) {
  const auto kernel = [](const Views& v) {
    load_and_then(v, [](const PhaseBarriers& full) {
      full.arrive(0, 2 * box_bytes);
      full.wait(0, 0);  // here
    });
  };
  EXPECT_THAT(expect_fault("deadlock", kernel, on_hopper({1, 1})),
              HasSubstr("announced 512 bytes, and boxes bring 256"));
}

TEST(Phases, WithABoxThatWasNotAnnounced) {
  const auto kernel = [](const Views& v) {
    const PhaseBarriers full = ready_barrier("full", 1);
    full.arrive(0);                                                                  // and here
    load_box(v.k.shared("tile", i32, {box_elements}), 0, box_at(v.table), full, 0);  // here
  };
  expect_fault(wrong_phase, kernel, on_hopper({1, 1}));
}

TEST(Clusters, WithOnlyAGroupsBarrierAfterTheInit) {
  const auto kernel = [](const Views& v) {
    v.k.cluster(2);
    const PhaseBarriers full("full", 1);
    full.init(0, 1);
    barrier();
    full.arrive_in(1 - cluster_rank(), 0);  // here
    full.wait(0, 0);
  };
  EXPECT_THAT(expect_fault("use before the init", kernel, on_hopper({2, 1})),
              HasSubstr("cluster_barrier()"));
}

TEST(Clusters, InWhichAGroupMayEndBeforeAnArrival) {
  const auto ending_with = [](const std::function<void(const PhaseBarriers&)>& ending) {
    return [=](const Views& v) {
      v.k.cluster(2);
      const PhaseBarriers full = ready_barrier("full", 1);
      full.arrive_in(1 - cluster_rank(), 0);  // here
      ending(full);
    };
  };
  const Trial trial = on_hopper({4, 1});
  expect_fault("unfinished arrive_in", ending_with([](const auto& /*full*/) { barrier(); }), trial);
  expect_clean({}, ending_with([](const auto& /*full*/) { cluster_barrier(); }), trial);
  expect_clean({}, ending_with([](const auto& full) { full.wait(0, 0); }), trial);
}

TEST(Clusters, InWhichAGroupMayEndBeforeAMulticast) {
  const auto kernel = [](const Views& v) {
    v.k.cluster(2);
    const View tile = v.k.shared("tile", i32, {box_elements});
    const PhaseBarriers full = ready_barrier("full", 1);
    full.arrive(0, box_bytes);
    when(cluster_rank() == 0, [&] {
      load_box(tile, 0, box_at(v.table), full, 0, {.multicast = true});  // here
      full.wait(0, 0);
    });
    cluster_barrier();
  };
  EXPECT_THAT(expect_fault("unfinished load_box", kernel, on_hopper({2, 1})),
              HasSubstr("group 1 may end first"));
}

TEST(Clusters, InWhichAMulticastOverwritesWhatAPeerReads) {
  const auto kernel = [](const Views& v) {
    v.k.cluster(2);
    const View tile = v.k.shared("tile", i32, {box_elements});
    tile.store(0, 1);
    const PhaseBarriers full = ready_barrier("full", 1);
    v.y.store(group_id(), tile.load(0));  // and here
    when(cluster_rank() == 0, [&] {
      load_box(tile, 0, box_at(v.table), full, 0, {.multicast = true});  // here
    });
  };
  expect_fault("data race on shared array 'tile'", kernel, on_hopper({2, 1}));
}

TEST(Clusters, HaveABarrierThatOrdersNoOtherCluster) {
  const auto kernel = [](const Views& v) {
    v.k.cluster(2);
    v.flags.store(group_id(), 1);  // and here
    cluster_barrier();
    v.y.store(group_id(), v.flags.load(group_id() ^ 2));  // here
  };
  expect_fault("data race on tensor 'flags'", kernel, on_hopper({4, 1}));
}

TEST(Clusters, WithABarrierThatAGroupSkips) {
  const auto kernel = [](const Views& v) {
    v.k.cluster(2);
    when(cluster_rank() == 0, [] { cluster_barrier(); });  // here
  };
  EXPECT_THAT(expect_fault("divergent cluster_barrier", kernel, on_hopper({2, 64})),
              HasSubstr("another group does not"));
}

}  // namespace
}  // namespace lanewise
