// Sort keys, bitonic networks and the merge path.

#include <algorithm>
#include <cmath>

#include <lanewise/tile/bitonic.h>
#include <lanewise/tile/merge_path.h>
#include <lanewise/tile/sort_key.h>

#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

void check_keys(DType dtype) {
  const std::vector<Bits> x = edge_values(dtype);
  const DType key_type = signed_of_size(size_of(dtype));
  const Tensor keys = poisoned(key_type, {2, std::ssize(x)});
  const Tensor restored = poisoned(dtype, {std::ssize(x) + 2});
  const auto kernel = [&](Kernel& k) {
    k.threads(1);
    const Val number = k.in("x", dtype).load(group_id());
    const View key_rows = k.out("keys", key_type, {.rank = 2});
    const View out = k.out("restored", dtype);
    key_rows[0].store(group_id(), exact_key(number));
    key_rows[1].store(group_id(), equating_key(number));
    out.store(group_id() + 2, from_exact_key(exact_key(number), dtype));
    out.store(0, pack({lowest_value(dtype), highest_value(dtype)}), {.mask = group_id() == 0});
  };
  launch(kernel, {std::ssize(x)},
         {{"x", upload_bits(dtype, x)}, {"keys", keys}, {"restored", restored}});
  EXPECT_EQ(download_bits(restored.slice(0, 2, restored.size())), x);
  const std::vector<Bits> limits = download_bits(restored);
  const std::vector<Bits> found = download_bits(keys);
  const auto is_less = [&](Bits a, Bits b) { return std::is_lt(compare(dtype, a, b)); };
  const auto key = [&](size_t row, size_t i) {
    return whole_of(key_type, found[row * x.size() + i]);
  };
  for (size_t i = 0; i < x.size(); ++i) {
    const Real a = value_of(dtype, x[i]);
    EXPECT_FALSE(is_less(x[i], limits[0]) || is_less(limits[1], x[i]));
    for (size_t j = 0; j < x.size(); ++j) {
      const Real b = value_of(dtype, x[j]);
      const bool precedes = is_less(x[i], x[j]) || (std::isnan(b) && !std::isnan(a));
      ASSERT_EQ(key(1, i) < key(1, j), precedes) << a << " and " << b;
      if (std::isnan(a) && std::isnan(b)) continue;
      const bool is_lower_zero = a == b && std::signbit(a) && !std::signbit(b);
      ASSERT_EQ(key(0, i) < key(0, j), precedes || is_lower_zero) << a << " and " << b;
    }
  }
}

TEST(SortKeys, OrderAsTheNumbersDoWithNanLast) {
  for (const DType dtype : device_dtypes()) {
    SCOPED_TRACE(name_of(dtype));
    if (dtype != boolean) check_keys(dtype);
  }
}

struct Network {
  int threads;
  int team;
  int count;
  bool has_ranks;
};

constexpr std::array<Network, 6> networks{{{1, 1, 8, false},
                                           {24, 4, 2, true},
                                           {64, 32, 4, false},
                                           {64, 64, 1, true},
                                           {256, 128, 4, false},
                                           {256, 256, 2, true}}};

using Items = std::vector<SortItem>;

/// Each thread holds its part of x, striped. An item's key is its upper bits and its rank the
/// lower ten, so the right result is that of sorting each team's numbers.
void check_network(const Network& n, std::vector<int32_t> x,
                   const std::function<Items(const Items&)>& arrange, bool ends_blocked) {
  const Tensor y = poisoned(i32, {std::ssize(x)});
  const auto kernel = [&](Kernel& k) {
    k.threads(n.threads);
    const View in = k.in("x", i32);
    const View out = k.out("y", i32);
    const Val member = thread_id() % n.team;
    const Val first = (thread_id() - member) * n.count;
    Items items;
    for (int i = 0; i < n.count; ++i) {
      const Val value = in.load(first + i * n.team + member);
      items.push_back(n.has_ranks ? SortItem{cast(value >> 10, i64), value & 1023}
                                  : SortItem{value});
    }
    int i = 0;
    for (const SortItem& item : arrange(items)) {
      out.store(first + (ends_blocked ? member * n.count + i : i * n.team + member),
                n.has_ranks ? cast(item.key, i32) << 10 | *item.rank : item.key);
      ++i;
    }
  };
  launch(kernel, {1}, {{"x", upload(x)}, {"y", y}});
  for (auto first = x.begin(); first != x.end(); first += n.team * n.count) {
    std::sort(first, first + n.team * n.count);
  }
  EXPECT_EQ(y.to_vector<int32_t>(), x) << "teams of " << n.team << " with " << n.count << " each";
}

TEST(Bitonic, SortsEachTeamByKeyAndThenRank) {
  for (const Network& n : networks) {
    check_network(
        n, random_below(8 << 10, n.threads * n.count, 1),
        [&](const Items& items) { return bitonic_sort(items, n.team); }, true);
  }
}

using VectorNetwork = Val (*)(const Val&, int, SourceLocation);

void check_vector_network(VectorNetwork network, std::vector<int32_t> x, int lanes) {
  const int width = static_cast<int>(x.size());
  const Tensor y = poisoned(i32, {width});
  const auto kernel = [&](Kernel& k) {
    k.threads(1);
    const Val keys = k.in("x", i32).load(0, {.width = width});
    k.out("y", i32).store(0, network(keys, lanes, SourceLocation::here()));
  };
  launch(kernel, {1}, {{"x", upload(x)}, {"y", y}});
  std::ranges::sort(x);
  EXPECT_EQ(y.to_vector<int32_t>(), x) << width << " keys in registers of " << lanes;
}

TEST(Bitonic, SortsAndMergesOneThreadsVector) {
  for (const auto& [width, lanes] : {std::pair{2, 1}, {32, 16}, {32, 2}, {64, 8}}) {
    std::vector<int32_t> x = random_below(50, width, 4);
    check_vector_network(bitonic_sort_vector, x, lanes);
    std::sort(x.begin(), x.begin() + width / 3);
    std::sort(x.begin() + width / 3, x.end(), std::greater());
    check_vector_network(bitonic_merge_vector, x, lanes);
  }
}

TEST(Bitonic, MergesASequenceThatRisesAndFalls) {
  for (const Network& n : networks) {
    std::vector<int32_t> x = random_below(8 << 10, n.threads * n.count, 2);
    const int length = n.team * n.count;
    for (auto first = x.begin(); first != x.end(); first += length) {
      std::sort(first, first + length / 3);
      std::sort(first + length / 3, first + length, std::greater());
    }
    check_network(n, x, [&](const Items& items) { return bitonic_merge(items, n.team); }, false);
  }
}

TEST(BlockedToStriped, KeepsEachValuesPosition) {
  for (const Network& n : {Network{1, 1, 4}, {24, 4, 2}, {32, 2, 8}, {64, 32, 4}, {256, 128, 8}}) {
    const Tensor y = poisoned(i32, {n.threads * n.count});
    const auto kernel = [&](Kernel& k) {
      k.threads(n.threads);
      const View out = k.out("y", i32);
      std::vector<Val> blocked;
      for (int i = 0; i < n.count; ++i) blocked.push_back(thread_id() * n.count + i);
      const std::vector<Val> striped = blocked_to_striped(blocked, n.team);
      const Val member = thread_id() % n.team;
      for (int i = 0; i < n.count; ++i) {
        out.store((thread_id() - member) * n.count + i * n.team + member, striped[i]);
      }
    };
    launch(kernel, {1}, {{"y", y}});
    EXPECT_EQ(y.to_vector<int32_t>(), counting(y.size())) << "teams of " << n.team;
  }
}

/// How many of the first 0, 1, 2, ... outputs come from the first run, which wins ties.
std::vector<int32_t> merge_counts(const std::vector<int32_t>& a, const std::vector<int32_t>& b) {
  std::vector<int32_t> counts{0};
  for (size_t i = 0, j = 0; i + j < a.size() + b.size(); counts.push_back(static_cast<int>(i))) {
    ++(j == b.size() || (i < a.size() && a[i] <= b[j]) ? i : j);
  }
  return counts;
}

TEST(MergePath, FindsEverySplitOfAStableMerge) {
  for (const int team : {1, 4, 32}) {
    const KernelFunction kernel = [&](Kernel& k) {
      k.threads(32);
      const View a = k.in("a", i32);
      const View b = k.in("b", i32);
      const Val position = global_id() / team;
      const Val total = a.size() + b.size();
      const Val count =
          merge_path(min(position, total), a.size(), b.size(), team,
                     [&](const Val& i, const Val& j, const Val& valid) {
                       return a.load(i, {.mask = valid}) <= b.load(j, {.mask = valid});
                     });
      k.out("y", i32).store(position, count,
                            {.mask = (position <= total) & (thread_id() % team == 0)});
    };
    for (const auto& [first, second] : {std::pair(0, 5), {5, 0}, {1, 1}, {100, 7}, {1200, 1500}}) {
      std::vector<int32_t> a = random_below(60, first, 3);
      std::vector<int32_t> b = random_below(60, second, 4);
      std::ranges::sort(a);
      std::ranges::sort(b);
      const Tensor y = poisoned(i32, {first + second + 1});
      launch(kernel, {y.size() * team / 32 + 1}, {{"a", upload(a)}, {"b", upload(b)}, {"y", y}});
      EXPECT_EQ(y.to_vector<int32_t>(), merge_counts(a, b)) << "a team of " << team;
    }
  }
}

}  // namespace
}  // namespace lanewise
