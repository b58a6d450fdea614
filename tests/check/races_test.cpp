#include "check/trial.h"

namespace lanewise {
namespace {

TEST(Races, AMissingBarrierBetweenSubgroups) {
  const auto kernel = [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {2, 32});
    tile[subgroup_id()].store(lane_id(), 1);    // and here
    const Val other = tile[0].load(lane_id());  // here
    v.y.store(thread_id(), other, {.mask = subgroup_id() == 0});
  };
  EXPECT_THAT(expect_fault("data race on shared array 'tile'", kernel),
              AllOf(HasSubstr("thread 0 of group 0 stores tile[0, 0]"),
                    HasSubstr("thread 32 of group 0 loads tile[0, 0]"), HasSubstr("no barrier()")));
}

TEST(Races, AReadThatRunsBeforeItsWriteIsNoUninitialisedRead) {
  expect_fault("data race on shared array 'tile'", [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {64});
    tile.store(thread_id(), 1);                           // and here
    v.y.store(thread_id(), tile.load(thread_id() ^ 32));  // here
  });
}

TEST(Races, LanesThatRelyOnLockstep) {
  const auto kernel = [](const Views& v) {
    const View sums = v.k.shared("sums", i32, {32});
    sums.store(lane_id(), 1);                          // and here
    v.y.store(thread_id(), sums.load(lane_id() ^ 1));  // here
  };
  EXPECT_THAT(expect_fault("data race", kernel, {{1, 32}}), HasSubstr("subgroup_barrier()"));
}

TEST(Races, AShuffleInPlaceOfABarrier) {
  const auto kernel = [](const Views& v) {
    v.flags.store(lane_id(), 1);  // and here
    const Val partner = shuffle_xor(lane_id(), 1);
    v.y.store(thread_id(), v.flags.load(partner));  // here
  };
  expect_fault("data race on tensor 'flags'", kernel, {{1, 32}});
}

TEST(Races, ASubgroupBarrierInPlaceOfABarrier) {
  expect_fault("data race", [](const Views& v) {
    v.flags.store(thread_id(), 1);  // and here
    subgroup_barrier();
    v.y.store(thread_id(), v.flags.load(63 - thread_id()));  // here
  });
}

TEST(Races, ATileThatIsRefilledWhileOthersStillReadIt) {
  expect_fault("data race on shared array 'tile'", [](const Views& v) {
    const View tile = v.k.shared("tile", i32, {64});
    Var total = Val(0);
    for (const Val round : range(2)) {
      tile.store(thread_id(), round);  // and here
      barrier();
      total += tile.load(63 - thread_id());  // here
    }
    v.y.store(thread_id(), total);
  });
}

TEST(Races, AWriteAfterManyReadsOfWhichOneIsUnordered) {
  const auto kernel = [](const Views& v) {
    const Val reads = (subgroup_id() == 1) | (thread_id() == 70);
    v.y.store(thread_id(), v.flags.load(0, {.mask = reads}));  // and here
    subgroup_barrier();
    v.flags.store(0, 1, {.mask = thread_id() == 32});  // here
  };
  EXPECT_THAT(expect_fault("data race", kernel, {{1, 128}}),
              HasSubstr("thread 70 of group 0 loads"));
}

TEST(Races, LanesThatStoreToOneElement) {
  expect_fault("data race on tensor 'y'", [](const Views& v) {
    v.y.store(thread_id() / 2, thread_id());  // here
  });
}

TEST(Races, GroupsThatForgetTheirId) {
  const auto kernel = [](const Views& v) {
    v.y.store(thread_id(), group_id(1));  // here
  };
  EXPECT_THAT(
      expect_fault("data race on tensor 'y'", kernel, {{{1, 2}, 64}}),
      AllOf(HasSubstr("of group 0 stores y[0]"), HasSubstr("of group (0, 1, 0) stores y[0]")));
}

TEST(Races, VectorsThatOverlap) {
  expect_fault("data race", [](const Views& v) {
    v.y.store(thread_id() * 3, iota(i32, 4), {.aligned = false});  // here
  });
}

TEST(Races, ABarrierBetweenGroups) {
  const auto kernel = [](const Views& v) {
    v.flags.store(global_id(), 1);  // and here
    barrier();
    v.y.store(global_id(), v.flags.load(global_id() ^ 64));  // here
  };
  expect_fault("data race on tensor 'flags'", kernel, {{2, 64}});
}

TEST(Races, AWriteByOneOfManyGroupsThatRead) {
  for (const int writer : {0, 2, 4}) {
    const auto kernel = [&](const Views& v) {
      v.y.store(group_id(), v.flags.load(0));               // and here
      v.flags.store(0, 1, {.mask = group_id() == writer});  // here
    };
    expect_fault("data race", kernel, {{5, 1}});
  }
}

TEST(NoRace, ACounterThatIsReadBetweenBarriers) {
  expect_clean({64 * 300}, [](const Views& v) {
    for (const Val round : range(300)) {
      v.flags.atomic_add(0, 1);
      barrier();
      assert_that(v.flags.load(0) == 64 * (round + 1));
      barrier();
    }
  });
}

TEST(NoRace, ABarrierAcrossTheGridInWhichEveryThreadFences) {
  const auto kernel = [](const Views& v) {
    const auto grid_barrier = [&](const Val& count) {
      fence();
      barrier();
      when(thread_id() == 0, [&] {
        v.flags.atomic_add(0, 1);
        loop_while([&] { return v.flags.atomic_load(0) < count * group_count(); }, [] {});
      });
      barrier();
      fence();
    };
    for (const Val round : range(2)) {
      v.flags.store(1 + global_id(), round);
      grid_barrier(2 * round + 1);
      assert_that(v.flags.load(30 * 128 - global_id()) == round);
      grid_barrier(2 * round + 2);
    }
  };
  expect_clean({4 * 30, 1}, kernel, {{30, 128}, {"sm_90a"}});
}

TEST(Races, APlainReadOfACounter) {
  expect_fault("data race on tensor 'flags'", [](const Views& v) {
    v.flags.atomic_add(0, 1);                                        // and here
    when(thread_id() == 0, [&] { v.y.store(0, v.flags.load(0)); });  // here
  });
}

TEST(Races, BinsThatAreClearedWhileOthersCount) {
  expect_fault("data race on shared array 'bins'", [](const Views& v) {
    const View bins = v.k.shared("bins", i32, {8});
    bins.store(thread_id(), 0, {.mask = thread_id() < 8});  // and here
    subgroup_barrier();
    bins.atomic_add(thread_id() % 8, 1);  // here
  });
}

TEST(Races, AnAtomicWhoseScopeIsTooNarrow) {
  const auto kernel = [](const Views& v) {
    v.flags.atomic_add(0, 1, {.scope = Scope::group});  // here
  };
  EXPECT_THAT(expect_fault("data race", kernel, {{2, 64}}), HasSubstr("Scope::group"));
}

TEST(Races, APlainLoadThatPolls) {
  const auto kernel = [](const Views& v) {
    when(group_id() == 0, [&] { v.flags.store(0, 1); });      // and here
    loop_while([&] { return v.flags.load(0) == 0; }, [] {});  // here
  };
  expect_fault("data race", kernel, on_nvidia({2, 1}));
}

/// Each group writes a part, and the last one to finish adds them up.
struct LastGroup {
  const Views& v;

  void sum_if_last(const Block& before, const AtomicOptions& options, const Block& after,
                   const std::function<Val(const Val&)>& part) const {
    before();
    return_if(v.flags.atomic_add(1, 1, options) != group_count() - 1);
    after();
    Var total = Val(0);
    for (const Val i : range(group_count())) total += part(i);
    v.flags.store(0, total);
    v.flags.store(1, 0);
  }
};

const Block device_fence = [] { fence(); };
const Block group_fence = [] { fence(Scope::group); };

TEST(Races, ALastGroupThatLacksEitherHalfOfTheOrdering) {
  const auto expect_race = [](const Block& before, const AtomicOptions& options,
                              const Block& after) {
    const auto kernel = [&](const Views& v) {
      v.y.store(group_id(), 5);                                     // and here
      const auto part = [&](const Val& i) { return v.y.load(i); };  // here
      LastGroup{v}.sum_if_last(before, options, after, part);
    };
    expect_fault("data race on tensor 'y'", kernel, on_nvidia({3, 1}));
  };
  expect_race(nothing, {}, nothing);
  expect_race(device_fence, {}, nothing);
  expect_race(nothing, {}, device_fence);
  expect_race(group_fence, {}, device_fence);
  expect_race(device_fence, {}, group_fence);
  expect_race(nothing, release, nothing);
  expect_race(nothing, acquire, nothing);
}

TEST(NoRace, ALastGroupWithBothHalvesOfTheOrdering) {
  const auto expect_sum = [](const Block& before, const AtomicOptions& options,
                             const Block& after) {
    const auto kernel = [&](const Views& v) {
      v.y.store(group_id(), 5);
      LastGroup{v}.sum_if_last(before, options, after, [&](const Val& i) { return v.y.load(i); });
    };
    expect_clean({1000, 0}, kernel, on_nvidia({200, 1}));
  };
  expect_sum(device_fence, {}, device_fence);
  expect_sum(device_fence, acquire, nothing);
  expect_sum(nothing, release, device_fence);
  expect_sum(nothing, {.order = MemoryOrder::acquire_release}, nothing);
}

TEST(Races, AWriteThatComesAfterItsRelease) {
  const auto kernel = [](const Views& v) {
    when(group_id() == 0, [&] {
      v.flags.atomic_store(0, 1, release);
      v.flags.store(1, 5);  // and here
    }).otherwise([&] {
      loop_while([&] { return v.flags.atomic_load(0, acquire) == 0; }, nothing);
      v.y.store(0, v.flags.load(1));  // here
    });
  };
  expect_fault("data race", kernel, on_nvidia({2, 1}));
}

TEST(Races, AReleaseThatDoesNotWaitForItsGroup) {
  const auto kernel = [](const Views& v) {
    when(group_id() == 0, [&] {
      v.flags.store(1 + thread_id(), 5);  // and here
      when(thread_id() == 0, [&] { v.flags.atomic_store(0, 1, release); });
    }).otherwise([&] {
      loop_while([&] { return v.flags.atomic_load(0, acquire) == 0; }, nothing);
      v.y.store(thread_id(), v.flags.load(1 + thread_id()));  // here
    });
  };
  expect_fault("data race", kernel, on_nvidia({2, 64}));
}

TEST(NoRace, AChainOfGroupsThatPassOnWhatBarriersGathered) {
  const auto kernel = [](const Views& v) {
    const Val leads = thread_id() == 0;
    const auto turn = [&] { return v.flags.atomic_load(0, acquire); };
    when(leads, [&] { loop_while([&] { return turn() != group_id(); }, nothing); });
    barrier();
    const Val mine = 1 + (thread_id() + group_id()) % 64;
    v.flags.store(mine, v.flags.load(mine) + 1);
    barrier();
    when(leads, [&] { v.flags.atomic_store(0, group_id() + 1, release); });
  };
  expect_clean({20, 20, 20}, kernel, on_nvidia({20, 64}));
}

TEST(NoRace, FencesThatABarrierSeparatesFromTheirAtomic) {
  const auto kernel = [](const Views& v) {
    const View is_last = v.k.shared("is_last", boolean, {1});
    v.y.store(global_id(), 1);
    fence();
    barrier();
    when(thread_id() == 0, [&] { is_last.store(0, v.flags.atomic_add(1, 1) == 3); });
    barrier();
    return_if(!is_last.load(0));
    fence();
    v.flags.atomic_add(0, sum(v.y.load(4 * thread_id(), {.width = 4})));
  };
  expect_clean({256, 4}, kernel, {{4, 64}, {"sm_90a", "sm_86", "cpu"}});
}

TEST(NoRace, NeighbouringBytesAndReadsByAll) {
  expect_clean({63, 62}, [](const Views& v) {
    const View bytes = v.k.shared("bytes", u8, {64});
    bytes.store(thread_id(), cast(thread_id() + v.x.load(0), u8));
    subgroup_barrier();
    const Val swapped = bytes.load(thread_id() ^ 31);
    barrier();
    bytes.store(thread_id() ^ 32, swapped);
    barrier();
    v.flags.store(thread_id(), cast(bytes.load(thread_id()), i32));
  });
}

TEST(Races, AnOutputThatIsItsOwnInput) {
  const auto shift = [](Kernel& k) {
    const View from = k.in("from", i32);
    k.out("to", i32, {.may_alias = "from"}).store(thread_id(), from.load(thread_id() ^ 1));
  };
  const Device device = check_device("sm_90a");
  const Tensor values = upload(counting(2), device);
  launch(shift, {1, 2}, {{"from", upload(counting(2), device)}, {"to", values}});
  EXPECT_THAT(values.to_vector<int32_t>(), ElementsAre(1, 0));
  EXPECT_THAT(error_of(ErrorCode::kernel_fault,
                       [&] { launch(shift, {1, 2}, {{"from", values}, {"to", values}}); }),
              AllOf(HasSubstr("loads from[0]"), HasSubstr("stores to[0]")));
}

}  // namespace
}  // namespace lanewise
