#include <algorithm>

#include <lanewise/tile/reduce.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

TEST(TeamReduce, GivesEachMemberItsTeamsResult) {
  const std::vector<int32_t> x = random_below(1000, 64, 1);
  const Tensor y = poisoned(i32, {6, 64, 2});
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const Val value = k.in("x", i32).load(thread_id());
    const View out = k.out("y", i32, {.rank = 3});
    for (int i = 0; i < 6; ++i) {
      out[i][thread_id()].store(0, pack({team_reduce(value, Combine::add, 1 << i),
                                         team_reduce(value, Combine::max, 1 << i)}));
    }
  };
  launch(kernel, {1}, {{"x", upload(x)}, {"y", y}});
  std::vector<int32_t> expected;
  for (int team = 1; team <= 32; team *= 2) {
    for (int thread = 0; thread < 64; ++thread) {
      const auto first = x.begin() + thread / team * team;
      expected.push_back(std::accumulate(first, first + team, 0));
      expected.push_back(*std::max_element(first, first + team));
    }
  }
  EXPECT_EQ(y.to_vector<int32_t>(), expected);
}

void check_group_reduce(int threads, bool is_fixed) {
  constexpr int rounds = 3;
  const std::vector<int32_t> x = random_below(1000, rounds * threads, 2);
  const Tensor y = poisoned(f32, {rounds, threads, 4});
  const auto kernel = [&](Kernel& k) {
    if (is_fixed) k.threads(threads);
    const View in = k.in("x", i32);
    const View out = k.out("y", f32, {.rank = 3});
    for (const Val round : range(rounds)) {
      const Val value = in.load(round * group_size() + thread_id());
      const Val sums = group_sum(cast(pack({value, Val(1)}), f32));
      const Val least = cast(group_min(cast(value, i64)), f32);
      out[round][thread_id()].store(0, pack({sums, least, group_max(cast(-value, f32))}));
    }
  };
  launch(kernel, {1, threads}, {{"x", upload(x)}, {"y", y}});
  std::vector<float> expected;
  for (auto first = x.begin(); first != x.end(); first += threads) {
    const int least = *std::min_element(first, first + threads);
    for (int i = 0; i < threads; ++i) {
      for (const int value : {std::accumulate(first, first + threads, 0), threads, least, -least}) {
        expected.push_back(static_cast<float>(value));
      }
    }
  }
  EXPECT_EQ(y.to_vector<float>(), expected) << threads << " threads";
}

TEST(GroupReduce, WorksInALoopForAnyGroupSize) {
  for (const int threads : {1, 20, 96}) check_group_reduce(threads, true);
  for (const int threads : {1, 5, 32, 33, 1000, 1024}) check_group_reduce(threads, false);
}

TEST(GroupReduce, RoundsAHalfPrecisionSumOnce) {
  // In bf16, 256 + 1 is 256. A sum that rounded on the way would lose each of these ones.
  const Tensor y = poisoned(f32, {2});
  const auto kernel = [](Kernel& k) {
    k.threads(96);
    const View out = k.out("y", f32);
    const auto ones_at = [](const Val& is_one) {
      return cast(select(thread_id() == 0, 256, cast(is_one, i32)), bf16);
    };
    const Val in_group = group_sum(ones_at((thread_id() == 1) | (thread_id() == 32)));
    const Val in_team = team_reduce(ones_at(thread_id() < 3), Combine::add, 4);
    out.store(0, cast(pack({in_group, in_team}), f32), {.mask = thread_id() == 0});
  };
  launch(kernel, {1}, {{"y", y}});
  EXPECT_EQ(y.to_vector<float>(), (std::vector<float>{258, 258}));
}

TEST(BestCandidate, TakesTheLowestIndexOfTheGreatestKey) {
  constexpr int threads = 256;
  constexpr std::array teams{1, 8, 32, 64, 256};
  const std::vector<int32_t> keys = random_below(40, threads, 3);
  const Tensor y = poisoned(i64, {std::ssize(teams), threads, 2});
  const auto kernel = [&](Kernel& k) {
    k.threads(threads);
    const Candidate mine{cast(k.in("keys", i32).load(thread_id()) - 50, i16),
                         cast(1000 - thread_id(), i64)};
    const View out = k.out("y", i64, {.rank = 3});
    for (size_t i = 0; i < teams.size(); ++i) {
      const Candidate best = best_candidate(mine, teams[i]);
      out[i][thread_id()].store(0, pack({cast(best.key, i64), best.index}));
    }
  };
  launch(kernel, {1}, {{"keys", upload(keys)}, {"y", y}});
  std::vector<int64_t> expected;
  for (const int team : teams) {
    for (int thread = 0; thread < threads; ++thread) {
      int best = thread / team * team;
      for (int i = best; i < (thread / team + 1) * team; ++i)
        best = keys[i] >= keys[best] ? i : best;
      expected.insert(expected.end(), {keys[best] - 50, 1000 - best});
    }
  }
  EXPECT_EQ(y.to_vector<int64_t>(), expected);
}

}  // namespace
}  // namespace lanewise
