// Ids, and the operations across the lanes of a subgroup.

#include <cmath>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

using Lanes = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(On, Lanes, testing::ValuesIn(Lanes::targets()), Lanes::name_of_test);

struct Group {
  int threads;
  bool is_fixed;
};

/// Whole subgroups, a short one, and one thread; and the same kernel at two sizes.
constexpr std::array<Group, 5> groups{{{64, true}, {45, true}, {1, true}, {7, false}, {97, false}}};

/// Gives results[i][thread] for the list of values that `body` makes of x.
std::vector<std::vector<Bits>> run_group(const Tensor& x, DType result, int count, Group group,
                                         const std::function<std::vector<Val>(const Val&)>& body) {
  const Tensor y = poisoned(result, {count, group.threads}, x.device());
  const auto kernel = [&](Kernel& k) {
    if (group.is_fixed) k.threads(group.threads);
    const std::vector<Val> values = body(k.in("x", x.dtype()).load(thread_id()));
    const View out = k.out("y", result, {.rank = 2});
    for (int i = 0; i < count; ++i) out[i].store(thread_id(), values.at(i));
  };
  launch(kernel, {1, group.threads}, {{"x", x}, {"y", y}});
  std::vector<std::vector<Bits>> rows;
  for (int i = 0; i < count; ++i) rows.push_back(download_bits(y.at(0, i)));
  return rows;
}

std::vector<Bits> random_elements(DType dtype, int count) {
  std::vector<Bits> elements;
  for (const int32_t value : random_below(1 << 20, count, 2)) {
    elements.push_back(is_float(dtype) ? nearest(dtype, (value - (1 << 19)) / 777.L)
                                       : wrapped(dtype, value * Bits{0x9e3779b97f4a7c15}));
  }
  return elements;
}

TEST(Ids, NumberEveryThreadOfAThreeDimensionalGrid) {
  for (const Group group : groups) {
    const Tensor y = poisoned(i32, {2, 5, 3, group.threads, 5});
    const auto kernel = [&](Kernel& k) {
      if (group.is_fixed) k.threads(group.threads);
      const Val counts = group_count(0) * 100 + group_count(1) * 10 + group_count(2);
      k.out("y", i32, {.rank = 5})[group_id(2)][group_id(1)][group_id(0)][thread_id()].store(
          0, pack({global_id(), lane_id(), subgroup_id(), group_size(), counts}));
    };
    launch(kernel, {{3, 5, 2}, group.threads}, {{"y", y}});
    std::vector<int32_t> expected;
    for (int i = 0; i < 30 * group.threads; ++i) {
      const int thread = i % group.threads;
      expected.insert(expected.end(),
                      {i % (3 * group.threads), thread % 32, thread / 32, group.threads, 352});
    }
    EXPECT_EQ(y.to_vector<int32_t>(), expected);
  }
}

void check_shuffles(const Device& device, DType dtype, Group group) {
  // The check device reports a stored value that comes from a missing lane.
  if (device.target().is_checked) group.threads = (group.threads + 31) / 32 * 32;
  const std::vector<Bits> x = random_elements(dtype, group.threads);
  const auto shuffles = [](const Val& value) {
    std::vector<Val> results;
    // A constant, an argument that the lanes share, and one for each lane.
    for (const Val& by : {Val(3), subgroup_id() * 9 % 32 + group_id(), lane_id() * 5 % 32}) {
      for (const Val& result : {shuffle(value, by + 32), shuffle_xor(value, by),
                                shuffle_up(value, by), shuffle_down(value, by)}) {
        results.push_back(result);
      }
    }
    return results;
  };
  const auto results = run_group(upload_bits(dtype, x, device), dtype, 12, group, shuffles);
  for (int i = 0; i < 12; ++i) {
    for (int thread = 0; thread < group.threads; ++thread) {
      const int lane = thread % 32;
      const int by = std::array{3, thread / 32 * 9 % 32, lane * 5 % 32}[i / 4];
      const int wanted = std::array{by, lane ^ by, lane - by, lane + by}[i % 4];
      const int source = wanted < 0 || wanted > 31 ? thread : thread - lane + wanted;
      if (source >= group.threads) continue;
      ASSERT_EQ(results[i][thread], x[source])
          << name_of(dtype) << " shuffle " << i << ", thread " << thread << " of " << group.threads;
    }
  }
}

TEST_P(Lanes, ShuffleInGroupsOfAnySize) {
  for (const Group group : groups) check_shuffles(device(), f32, group);
}

TEST(Shuffles, MoveEveryDtype) {
  for (const DType dtype : device_dtypes()) {
    if (is_full_run() || dtype == boolean || dtype == i8 || dtype == bf16 || dtype == f64) {
      check_shuffles(Device::open_default(), dtype, groups[0]);
    }
  }
}

TEST(Shuffles, MoveWholeVectors) {
  const auto results = run_group(upload(counting(64)), i32, 1, groups[0], [](const Val& x) {
    return std::vector{sum(shuffle_xor(x * iota(i32, 3), 17))};
  });
  for (Bits thread = 0; thread < 64; ++thread) EXPECT_EQ(results[0][thread], 3 * (thread ^ 17));
}

TEST(Votes, CountOnlyTheLanesThatExist) {
  for (const Group group : groups) {
    const std::vector<int32_t> x = random_below(5, group.threads, 3);
    const auto results = run_group(upload(x), u32, 8, group, [](const Val& value) {
      return std::vector{
          ballot(value < 2),
          ballot(true),
          match(value),
          match(cast(value, i64) << 32),
          match(value - 8 * thread_id(), 3),
          match(cast(value, i64) << 5, 8),
          cast(subgroup_any(thread_id() == 40), u32),
          cast(subgroup_all((thread_id() != 3) & (thread_id() < group_size())), u32)};
    });
    for (int thread = 0; thread < group.threads; ++thread) {
      const int first = thread / 32 * 32;
      const auto lanes_where = [&](const std::function<bool(int)>& holds) {
        Bits lanes = 0;
        for (int i = first; i < std::min(first + 32, group.threads); ++i) {
          lanes |= Bits{holds(i)} << (i - first);
        }
        return lanes;
      };
      const Bits same = lanes_where([&](int i) { return x[i] == x[thread]; });
      const std::array<Bits, 8> expected{lanes_where([&](int i) { return x[i] < 2; }),
                                         lanes_where([](int) { return true; }),
                                         same,
                                         same,
                                         same,
                                         same,
                                         lanes_where([](int i) { return i == 40; }) != 0,
                                         lanes_where([](int i) { return i == 3; }) == 0};
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(results[i][thread], expected[i]) << i << " in " << group.threads << " threads";
      }
    }
  }
}

/// Lanes 16 apart, then 8 apart and so on. The halves add in f32 and round once.
Bits reduce_lanes(DType dtype, Combine combine, std::vector<Bits> lanes) {
  const DType wide = is_float(dtype) && dtype != f64 ? f32 : dtype;
  if (wide != dtype) {
    for (Bits& lane : lanes) lane = nearest(wide, value_of(dtype, lane));
  }
  for (size_t distance = 16; distance > 0; distance /= 2) {
    for (size_t i = 0; i < distance && i + distance < lanes.size(); ++i) {
      const Bits x = lanes[i];
      const Bits y = lanes[i + distance];
      const Real a = value_of(wide, x);
      const Real b = value_of(wide, y);
      const Bits total = is_float(wide) ? nearest(wide, a + b) : wrapped(wide, x + y);
      const bool is_less = std::is_lt(compare(wide, x, y));
      lanes[i] =
          std::array{
              total, is_less ? x : y, is_less ? y : x, x & y, x | y, x ^ y}[static_cast<size_t>(
              combine)];
    }
  }
  return wide != dtype ? nearest(dtype, value_of(wide, lanes[0])) : lanes[0];
}

void check_reductions(DType dtype, Group group) {
  std::vector<Combine> combines;
  for (int i = dtype == boolean ? 3 : 0; i < (is_float(dtype) ? 3 : 6); ++i) {
    combines.push_back(static_cast<Combine>(i));
  }
  const std::vector<Bits> x = random_elements(dtype, group.threads);
  const auto reduce_all = [&](const Val& value) {
    std::vector<Val> totals;
    for (const Combine combine : combines) totals.push_back(subgroup_reduce(value, combine));
    return totals;
  };
  const int count = static_cast<int>(combines.size());
  const auto results = run_group(upload_bits(dtype, x), dtype, count, group, reduce_all);
  for (int i = 0; i < count; ++i) {
    for (int thread = 0; thread < group.threads; ++thread) {
      const int first = thread / 32 * 32;
      const auto end = x.begin() + std::min(first + 32, group.threads);
      ASSERT_EQ(results[i][thread], reduce_lanes(dtype, combines[i], {x.begin() + first, end}))
          << name_of(dtype) << " reduction " << i << " in " << group.threads << " threads";
    }
  }
}

TEST(SubgroupReduce, CombinesInOneOrderForEveryDtype) {
  for (const DType dtype : device_dtypes()) {
    for (const Group group : groups) {
      const bool is_usual = group.threads == 45 || dtype == f32 || dtype == i32;
      if (is_usual || is_full_run()) check_reductions(dtype, group);
    }
  }
}

}  // namespace
}  // namespace lanewise
