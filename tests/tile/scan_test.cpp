#include <algorithm>

#include <lanewise/tile/scan.h>

#include "support/kernels.h"

namespace lanewise {
namespace {

/// For each thread, the sum before it in its team, and the team's total.
std::vector<int32_t> prefixes(const std::vector<int32_t>& x, int team) {
  std::vector<int32_t> expected;
  for (int thread = 0; thread < std::ssize(x); ++thread) {
    const auto first = x.begin() + thread / team * team;
    expected.push_back(std::accumulate(first, x.begin() + thread, 0));
    expected.push_back(std::accumulate(first, first + team, 0));
  }
  return expected;
}

std::vector<int32_t> scanned(const std::vector<int32_t>& x, bool is_fixed,
                             const std::function<Prefix(const Val&, const Fold&)>& scan) {
  const int threads = static_cast<int>(x.size());
  const Tensor y = poisoned(i32, {threads, 2});
  const auto kernel = [&](Kernel& k) {
    if (is_fixed) k.threads(threads);
    const Prefix prefix = scan(k.in("x", i32).load(thread_id()), {Combine::add, i32});
    k.out("y", i32, {.rank = 2})[thread_id()].store(0, pack({prefix.before, prefix.total}));
  };
  launch(kernel, {1, threads}, {{"x", upload(x)}, {"y", y}});
  return y.to_vector<int32_t>();
}

Prefix over_the_group(const Val& value, const Fold& fold) { return group_scan(value, fold); }

TEST(TeamScan, GivesEachMemberWhatComesBeforeItAndTheTotal) {
  const std::vector<int32_t> x = random_below(1000, 64, 1);
  for (const int team : {1, 2, 8, 32}) {
    const auto scan = [=](const Val& v, const Fold& fold) { return team_scan(v, fold, team); };
    EXPECT_EQ(scanned(x, true, scan), prefixes(x, team)) << team;
  }
}

TEST(GroupScan, CoversGroupsOfAnyNumberOfSubgroups) {
  for (const int threads : {1, 32, 96, 1024}) {
    const std::vector<int32_t> x = random_below(1000, threads, 2);
    EXPECT_EQ(scanned(x, threads != 96, over_the_group), prefixes(x, threads)) << threads;
  }
}

TEST(GroupScan, WorksInALoop) {
  const std::vector<int32_t> x = random_below(1000, 64, 3);
  const auto twice = [](const Val& value, const Fold& fold) {
    Var both = splat(0, 2);
    for (const Val round : range(2)) {
      const Prefix prefix = group_scan(value * round, fold);
      both = pack({prefix.before, prefix.total});
      barrier();
    }
    return Prefix{both.get().element(0), both.get().element(1)};
  };
  for (const bool is_fixed : {false, true}) EXPECT_EQ(scanned(x, is_fixed, twice), prefixes(x, 64));
}

TEST(GroupScan, RefusesAShortSubgroup) {
  EXPECT_THAT(refusal_of([] { scanned(counting(40), false, over_the_group); }),
              HasSubstr("whole subgroups"));
}

TEST(VectorScan, TakesAFoldOfTheAuthorsOwn) {
  const Tensor y = poisoned(i32, {6});
  const auto kernel = [](Kernel& k) {
    k.threads(1);
    const Fold product(Val(1), [](const Val& a, const Val& b) { return a * b; });
    const Val x = k.in("x", i32).load(0, {.width = 5});
    k.out("y", i32).store(0,
                          pack({vector_scan(x, product), product.of_vector(subvector(x, 1, 4))}));
  };
  launch(kernel, {1}, {{"x", upload(counting(5, 2))}, {"y", y}});
  EXPECT_THAT(y.to_vector<int32_t>(), ElementsAre(2, 6, 24, 120, 720, 360));
}

}  // namespace
}  // namespace lanewise
