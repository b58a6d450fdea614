// Shared and private arrays, and the barriers that go with them.

#include <deque>

#include <lanewise/codegen/inspect.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

/// Runs two groups, and expects each thread's result to be `expected(group, thread)`.
void check_threads(const std::function<Val(Kernel&)>& body, const LaunchShape& shape,
                   const std::function<int32_t(int, int)>& expected) {
  const Tensor y = poisoned(i32, {2 * shape.threads});
  launch([&](Kernel& k) { k.out("y", i32).store(global_id(), body(k)); }, shape, {{"y", y}});
  std::vector<int32_t> wanted;
  for (int i = 0; i < y.size(); ++i)
    wanted.push_back(expected(i / shape.threads, i % shape.threads));
  EXPECT_EQ(y.to_vector<int32_t>(), wanted) << shape.threads << " threads";
}

TEST(SharedArrays, PassValuesBetweenAnyNumberOfThreads) {
  const auto reverse = [](Kernel& k) {
    const View wide = k.shared("wide", i64, {1024});
    const View flags = k.shared("flags", boolean, {1024});
    wide.store(thread_id(), cast(global_id(), i64));
    flags.store(thread_id(), thread_id() % 3 == 0);
    barrier();
    const Val other = group_size() - 1 - thread_id();
    return select(flags.load(other), -1, cast(wide.load(other), i32));
  };
  for (const int threads : {1, 31, 33, 100, 1024}) {
    check_threads(reverse, {2, threads}, [&](int group, int thread) {
      const int other = threads - 1 - thread;
      return other % 3 == 0 ? -1 : group * threads + other;
    });
  }
}

TEST(SharedArrays, HaveRowsOfAnyLength) {
  const auto kernel = [](Kernel& k) {
    k.threads(40);
    const View rows = k.shared("rows", i32, {40, 5});
    rows[thread_id()].store(0, iota(i32, 4) + thread_id());
    barrier();
    return sum(rows[39 - thread_id()].load(0, {.width = 4}));
  };
  check_threads(kernel, {2, 40}, [](int, int thread) { return 4 * (39 - thread) + 6; });
  // The rows are 20 bytes apart, so a GPU may not move 16 at once.
  const KernelDef stored =
      define_kernel("rows", [&](Kernel& k) { k.out("y", i32).store(0, kernel(k)); });
  EXPECT_THAT(kernel_ir(stored, Target::named("sm_80")), Not(HasSubstr("align 16")));
}

TEST(SharedArrays, KeepTheirValuesWhileOthersShareTheirMemory) {
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View kept = k.shared("kept", i32, {64});
    kept.store(thread_id(), 1000 * thread_id());
    Var value = thread_id();
    for (int round = 0; round < 3; ++round) {
      const View passing = k.shared("passing", i32, {64});
      passing.store(thread_id(), value);
      barrier();
      value = passing.load((thread_id() + 5) % 64);
    }
    return value + kept.load(63 - thread_id());
  };
  check_threads(kernel, {2, 64}, [](int, int t) { return (t + 15) % 64 + 1000 * (63 - t); });
}

TEST(SharedArrays, TakeTheirSizeFromTheLaunch) {
  const int most = Device::open_default().target().max_shared_bytes - 256;
  for (const int bytes : {256, most}) {
    const auto kernel = [&](Kernel& k) {
      k.threads(64);
      const View dynamic = k.dynamic_shared("dynamic", i32);
      const View fixed = k.shared("fixed", i32, {64});
      const View own = k.private_array("own", i32, {2});
      for (const Val i : range(thread_id(), bytes / 4, 64)) dynamic.store(i, i);
      fixed.store(thread_id(), 3);
      own.store(0, splat(10, 2));
      barrier();
      return dynamic.load(bytes / 4 - 1 - thread_id()) + fixed.load(63 - thread_id()) +
             own.load(thread_id() % 2) + dynamic.load(thread_id());
    };
    check_threads(kernel, {2, 64, bytes}, [&](int, int) { return bytes / 4 + 12; });
  }
}

TEST(PrivateArrays, BelongToOneThreadAndTakeAnyIndex) {
  for (const int threads : {1, 70}) {
    const auto kernel = [&](Kernel& k) {
      k.max_threads(threads == 1 ? 1 : 128);
      const View counts = k.private_array("counts", i16, {2, 4});
      for (const Val row : range(2)) counts[row].store(0, splat(Val(i16, 0), 4));
      for (const Val i : range(global_id() + 3)) {
        const View row = counts[i % 2];
        row.store(i % 3, row.load(i % 3) + 1);
      }
      barrier();
      return sum(cast(counts[1].load(0, {.width = 4}), i32) << (8 * iota(i32, 4)));
    };
    check_threads(kernel, {2, threads}, [&](int group, int thread) {
      int32_t packed = 0;
      for (int i = 1; i < group * threads + thread + 3; i += 2) packed += 1 << (8 * (i % 3));
      return packed;
    });
  }
}

TEST(Barriers, LetValuesOfEveryDtypeLiveAcrossThem) {
  const auto kernel = [](Kernel& k) {
    const View seeds = k.shared("seeds", i32, {1024});
    seeds.store(thread_id(), thread_id() % 50);
    barrier();
    std::vector<Val> values;
    std::deque<Var> variables;
    for (const DType dtype : device_dtypes()) {
      values.push_back(cast(seeds.load(thread_id()) + iota(i32, 3), dtype));
      variables.emplace_back(cast(seeds.load(subgroup_id() * 32), dtype));
    }
    barrier();
    when(lane_id() == 1, [&] { variables.back() += 1; });
    barrier();
    Var total = Val(0);
    for (const Val& value : values) total += sum(cast(value, i32));
    for (const Var& variable : variables) total += cast(variable, i32);
    return total.get();
  };
  check_threads(kernel, {2, 75}, [](int, int thread) {
    const int own = thread % 50;
    const int first = thread / 32 * 32 % 50;
    const int bools = (own == 0 ? 2 : 3) + (first == 0 ? 0 : 1);
    return static_cast<int>(device_dtypes().size() - 1) * (3 * own + 3 + first) + bools +
           (thread % 32 == 1 ? 1 : 0);
  });
}

TEST(Barriers, RunInLoopsWhoseLengthComesFromMemory) {
  const auto prefix_sum = [](Kernel& k) {
    const View sums = k.shared("sums", i32, {1024});
    const View distance = k.shared("distance", i32, {1});
    Var total = thread_id() + group_id();
    distance.store(0, 1, {.mask = thread_id() == 0});
    loop([&] {
      sums.store(thread_id(), total);
      barrier();
      const Val back = distance.load(0);
      break_if(back >= group_size());
      total += sums.load(thread_id() - back, {.mask = thread_id() >= back});
      barrier();
      distance.store(0, 2 * back, {.mask = thread_id() == 0});
    });
    return total.get();
  };
  for (const int threads : {1, 20, 257}) {
    check_threads(prefix_sum, {2, threads},
                  [](int group, int t) { return t * (t + 1) / 2 + group * (t + 1); });
  }
}

TEST(Barriers, MayFollowAReturnOfTheWholeGroup) {
  const Tensor y = poisoned(i32, {2, 64});
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View out = k.out("y", i32, {.rank = 2});
    const View passed = k.shared("passed", i32, {64});
    return_if(group_id() == 0);
    passed.store(thread_id(), 63 - thread_id());
    barrier();
    out[group_id()].store(thread_id(), passed.load(63 - thread_id()));
  };
  launch(kernel, {2}, {{"y", y}});
  EXPECT_THAT(y.at(0, 0).to_vector<int32_t>(), Each(poison));
  EXPECT_EQ(y.at(0, 1).to_vector<int32_t>(), counting(64));
}

TEST(Barriers, OfASubgroupNeedOnlyThatSubgroup) {
  const auto kernel = [](Kernel& k) {
    k.threads(96);
    const View passed = k.shared("passed", i32, {96});
    Var value = thread_id();
    when(subgroup_id() == 1, [&] {
      passed.store(thread_id(), value);
      subgroup_barrier();
      value = passed.load(thread_id() ^ 31);
    });
    return value.get();
  };
  check_threads(kernel, {2, 96}, [](int, int t) { return t / 32 == 1 ? t ^ 31 : t; });
}

}  // namespace
}  // namespace lanewise
