#include <lanewise/tile/stream.h>

#include "check/trial.h"

namespace lanewise {
namespace {

TEST(Bounds, AStoreWithoutItsMask) {
  const auto kernel = [](const Views& v) {
    v.y.store(global_id(), 1);  // here
  };
  EXPECT_THAT(expect_fault("out-of-bounds access to tensor 'y'", kernel, {{3, 100}}),
              AllOf(HasSubstr("thread 56 of group 2 stores y[256]"), HasSubstr("shape is [256]")));
}

TEST(Bounds, ANeighbourBeforeTheFirstElement) {
  const auto kernel = [](const Views& v) {
    const Val left = v.x.load(thread_id() - 1);  // here
    v.y.store(thread_id(), left);
  };
  EXPECT_THAT(expect_fault("out-of-bounds access to tensor 'x'", kernel), HasSubstr("loads x[-1]"));
}

TEST(Bounds, ASelectThatGuardsNothing) {
  expect_fault("out-of-bounds", [](const Views& v) {
    const Val i = thread_id() * 5;
    v.y.store(thread_id(), select(i < v.x.size(), v.x.load(i), 0));  // here
  });
}

TEST(Bounds, TheTailOfAVector) {
  const auto kernel = [](const Views& v) {
    const Val i = thread_id() * 6;
    const Val six = v.x.load(i, {.width = 6, .mask = i < 256});  // here
    v.y.store(thread_id(), sum(six));
  };
  EXPECT_THAT(expect_fault("out-of-bounds", kernel), HasSubstr("loads x[257]"));
}

TEST(Bounds, AColumnThatLiesInTheGapAfterItsRow) {
  const auto kernel = [](const Views& v) {
    v.y.store(thread_id(), v.matrix[1].load(thread_id()));  // here
  };
  EXPECT_THAT(expect_fault("out-of-bounds access to tensor 'matrix'", kernel, {{1, 11}}),
              AllOf(HasSubstr("loads matrix[1, 10]"), HasSubstr("shape is [4, 10]")));
}

TEST(Bounds, AColumnOfASharedTileThatLiesInTheNextRow) {
  expect_fault("out-of-bounds access to shared array 'tile'", [](const Views& v) {
    v.k.shared("tile", i32, {8, 32})[0].store(thread_id(), 0);  // here
  });
}

TEST(Bounds, ARowWhoseOffsetWrapsAround) {
  expect_fault("out-of-bounds", [](const Views& v) {
    const Val row = thread_id() << 30;
    v.y.store(thread_id(), v.matrix[row].load(0));  // here
  });
}

TEST(Bounds, ALongIndexWhoseLowHalfIsInBounds) {
  const auto far = [] { return cast(thread_id() % 4, i64) + (int64_t{1} << 32); };
  const auto element = [&](const Val& i, const View& from) { return from.load(i); };  // here
  const auto in_column = [&](const Views& v) { v.y.store(thread_id(), element(far(), v.x)); };
  const auto in_row = [&](const Views& v) {
    v.y.store(thread_id(), element(Val(0), v.matrix[far()]));
  };
  EXPECT_THAT(expect_fault("out-of-bounds", in_column, {{1, 1}}), HasSubstr("x[4294967296]"));
  EXPECT_THAT(expect_fault("out-of-bounds", in_row, {{1, 1}}), HasSubstr("matrix[4294967296, 0]"));
}

TEST(Bounds, APrivateArrayThatWouldReachTheNextThreads) {
  expect_fault("out-of-bounds access to private array 'own'", [](const Views& v) {
    const View own = v.k.private_array("own", i32, {4});
    for (const Val i : range(5)) own.store(i, i);  // here
  });
}

TEST(Bounds, ADynamicArrayThatTheLaunchMakesTooSmall) {
  const auto kernel = [](const Views& v) {
    v.k.dynamic_shared("room", i32).store(thread_id(), 0);  // here
  };
  EXPECT_THAT(expect_fault("out-of-bounds", kernel, {{1, 64, 64}}), HasSubstr("shape is [16]"));
}

TEST(Bounds, AnAtomicOnABinThatTheDataChooses) {
  expect_fault("out-of-bounds access to tensor 'flags'", [](const Views& v) {
    v.flags.atomic_add(v.x.load(thread_id()) * 66, 1);  // here
  });
}

TEST(Bounds, AShuffleOverMoreLanesThanThereAre) {
  expect_fault("out-of-bounds shuffle", [](const Views& v) {
    v.y.store(thread_id(), shuffle_xor(thread_id(), 32));  // here
  });
}

TEST(Bounds, AnAccessInsideAPartShowsItsCaller) {
  const auto kernel = [](const Views& v) {
    const auto body = [&](const Val& i, int /*width*/) { v.y.store(i, 0); };  // here
    for_each_chunk(v.y.size() + 1, {1, 1}, body);                             // and here
  };
  EXPECT_THAT(expect_fault("out-of-bounds", kernel), HasSubstr("called from"));
}

TEST(Bounds, HoldWhereMasksHideWildIndices) {
  expect_clean({254 + 255 - 2, 0}, [](const Views& v) {
    const Val i = thread_id() * 1000003 + 254;
    const Val inside = iota(i32, 4) + i < 256;
    const Val loaded = v.x.load(i, {.width = 4, .mask = inside, .fallback = -1, .aligned = false});
    const Val never = v.matrix[i].load(-i, {.mask = i < 0});
    v.flags.store(i - 254, sum(loaded) + never, {.mask = i < 256});
  });
}

TEST(Alignment, AVectorLoadAtAnyIndex) {
  const auto kernel = [](const Views& v) {
    v.y.store(thread_id(), sum(v.x.load(thread_id(), {.width = 4})));  // here
  };
  EXPECT_THAT(expect_fault("misaligned access to tensor 'x'", kernel),
              AllOf(HasSubstr("thread 1 of group 0 loads i32x4 from x[1]"), HasSubstr("16 bytes")));
}

TEST(Alignment, AVectorStoreAfterAnOddHeader) {
  expect_fault("misaligned access to tensor 'y'", [](const Views& v) {
    v.y.store(1 + 2 * thread_id(), iota(i32, 2));  // here
  });
}

TEST(Alignment, ASharedArrayThatIsPaddedByOne) {
  expect_fault("misaligned access to shared array 'rows'", [](const Views& v) {
    v.k.shared("rows", f16, {64 * 9}).store(thread_id() * 9, splat(Val(f16, 1), 8));  // here
  });
}

TEST(Alignment, IsThatOfAPieceAndNotOfTheWholeVector) {
  expect_clean({28, 60},
               [](const Views& v) {
                 v.flags.store(thread_id(), sum(v.x.load(thread_id() * 4, {.width = 8})));
               },
               {{1, 8}});
}

}  // namespace
}  // namespace lanewise
