// A stage of a network compares each position with the one that differs from it by some xor mask.
// The bits of a position name a register, a lane or a subgroup, and the stage is then plain
// arithmetic, a shuffle or a trip through shared memory.
//
// The first stage of each merge mirrors its run, so that every comparison has the same direction.

#include <deque>

#include <lanewise/dsl.h>
#include <lanewise/tile/bitonic.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/trace.h"
#include "tile/team.h"

namespace lanewise {
namespace {

constexpr int lane_bits = 5;

Val precedes(const SortItem& a, const SortItem& b) {
  if (!a.rank) return a.key < b.key;
  return (a.key < b.key) | ((a.key == b.key) & (*a.rank < *b.rank));
}

SortItem choose(const Val& condition, const SortItem& a, const SortItem& b) {
  return {select(condition, a.key, b.key),
          a.rank ? std::optional(select(condition, *a.rank, *b.rank)) : std::nullopt};
}

/// Whether min and max are single instructions for the item.
bool is_one_word(const SortItem& item) { return !item.rank && size_of(item.key.dtype()) <= 4; }

void check_shape(size_t count, int team) {
  tile::check_team(team, Kernel::current().target().max_threads);
  if (is_power_of_two(static_cast<int64_t>(count))) return;
  dsl::Trace::at(SourceLocation{})
      .reject(fmt::format("a thread's {} items are not a power of two", count));
}

/// A thread's items, and the stages that act on them.
class Network {
 public:
  Network(const std::vector<SortItem>& items, int team) : count_(static_cast<int>(items.size())) {
    check_shape(items.size(), team);
    for (const SortItem& item : items) {
      keys_.emplace_back(item.key);
      if (item.rank) ranks_.emplace_back(*item.rank);
    }
    if (team <= subgroup_size) return;
    Kernel& k = Kernel::current();
    const Dims shape{count_, *k.fixed_threads()};
    shared_keys_.emplace(k.shared("keys", items[0].key.dtype(), shape));
    if (items[0].rank) shared_ranks_.emplace(k.shared("ranks", items[0].rank->dtype(), shape));
  }

  std::vector<SortItem> items() const {
    std::vector<SortItem> all;
    for (int i = 0; i < count_; ++i) all.push_back(get(i));
    return all;
  }

  /// The stages at `distance`, at half of that, and so on down to 1, among a thread's own items.
  void descend_registers(int distance) {
    for (; distance > 0; distance /= 2) compare_registers(distance);
  }

  void compare_registers(int mask) {
    for (int i = 0; i < count_; ++i) {
      if ((i ^ mask) < i) continue;
      const SortItem a = get(i);
      const SortItem b = get(i ^ mask);
      const Val swaps = precedes(b, a);
      set(i, is_one_word(a) ? SortItem{min(a.key, b.key)} : choose(swaps, b, a));
      set(i ^ mask, is_one_word(a) ? SortItem{max(a.key, b.key)} : choose(swaps, a, b));
    }
  }

  /// A stage between threads whose numbers differ in one bit, or, if `mirrored`, in that bit and
  /// all below it. The bit must be one of a lane's.
  void compare_lanes(const Val& bit, bool mirrored) {
    const Val mask = mirrored ? (2 << bit) - 1 : 1 << bit;
    std::vector<SortItem> theirs;
    for (const SortItem& item : items()) {
      theirs.push_back({shuffle_xor(item.key, mask),
                        item.rank ? std::optional(shuffle_xor(*item.rank, mask)) : std::nullopt});
    }
    keep_own_side(theirs, bit, mirrored);
  }

  /// Likewise, for a bit above those of a lane.
  void compare_subgroups(const Val& bit, bool mirrored) {
    const Val low = 1 << (bit - lane_bits);
    const Val subgroup = subgroup_id() ^ (mirrored ? 2 * low - 1 : low);
    const Val partner =
        subgroup * subgroup_size + (mirrored ? subgroup_size - 1 - lane_id() : lane_id());
    for (int i = 0; i < count_; ++i) {
      (*shared_keys_)[i].store(thread_id(), keys_[i]);
      if (shared_ranks_) (*shared_ranks_)[i].store(thread_id(), ranks_[i]);
    }
    barrier();
    std::vector<SortItem> theirs;
    for (int i = 0; i < count_; ++i) {
      theirs.push_back(
          {(*shared_keys_)[i].load(partner),
           shared_ranks_ ? std::optional((*shared_ranks_)[i].load(partner)) : std::nullopt});
    }
    keep_own_side(theirs, bit, mirrored);
    barrier();
  }

  /// The stages between threads, from the bit below `limit` down to bit 0.
  void descend_threads(const Val& limit, int team_bits) {
    if (team_bits > lane_bits) {
      for (const Val bit : range(limit - 1, lane_bits - 1, -1).unrolled(1))
        compare_subgroups(bit, false);
    }
    for (const Val bit : range(min(limit, lane_bits) - 1, -1, -1).unrolled(1))
      compare_lanes(bit, false);
  }

 private:
  SortItem get(int i) const {
    return {keys_[i], ranks_.empty() ? std::nullopt : std::optional(ranks_[i].get())};
  }

  void set(int i, const SortItem& item) {
    keys_[i] = item.key;
    if (item.rank) ranks_[i] = *item.rank;
  }

  /// The lower thread of a pair keeps the lesser items, and the upper one the greater.
  void keep_own_side(const std::vector<SortItem>& theirs, const Val& bit, bool mirrored) {
    const Val is_lower = (thread_id() & (1 << bit)) == 0;
    for (int i = 0; i < count_; ++i) {
      const SortItem own = get(i);
      const SortItem& other = theirs[mirrored ? count_ - 1 - i : i];
      if (is_one_word(own)) {
        set(i, {select(is_lower, min(own.key, other.key), max(own.key, other.key))});
      } else {
        set(i, choose(precedes(other, own) == is_lower, other, own));
      }
    }
  }

  int count_;
  std::deque<Var> keys_;
  std::deque<Var> ranks_;
  std::optional<View> shared_keys_;
  std::optional<View> shared_ranks_;
};

}  // namespace

std::vector<SortItem> bitonic_sort(const std::vector<SortItem>& items, int team,
                                   SourceLocation where) {
  const CalledFrom called(where);
  const int count = static_cast<int>(items.size());
  const int team_bits = ceil_log2(team);
  Network network(items, team);
  for (int run = 2; run <= count; run *= 2) {
    network.compare_registers(run - 1);
    network.descend_registers(run / 4);
  }
  // The longer runs share one loop, which keeps the code small enough for the instruction cache.
  for (const Val bit : range(team_bits).unrolled(1)) {
    if (team_bits <= lane_bits) {
      network.compare_lanes(bit, true);
    } else {
      when(bit < lane_bits, [&] { network.compare_lanes(bit, true); }).otherwise([&] {
        network.compare_subgroups(bit, true);
      });
    }
    network.descend_threads(bit, team_bits - 1);
    network.descend_registers(count / 2);
  }
  return network.items();
}

std::vector<SortItem> bitonic_merge(const std::vector<SortItem>& items, int team,
                                    SourceLocation where) {
  const CalledFrom called(where);
  Network network(items, team);
  network.descend_registers(static_cast<int>(items.size()) / 2);
  network.descend_threads(Val(ceil_log2(team)), ceil_log2(team));
  return network.items();
}

std::vector<Val> blocked_to_striped(const std::vector<Val>& values, int team,
                                    SourceLocation where) {
  const CalledFrom called(where);
  check_shape(values.size(), team);
  const int count = static_cast<int>(values.size());
  if (count == 1 || team == 1) return values;
  Kernel& k = Kernel::current();
  // A thread's items are a column. The padding spreads each read over the banks.
  const int pitch = *k.fixed_threads() + std::max(1, subgroup_size / count);
  const View columns = k.shared("columns", values[0].dtype(), {count, pitch});
  for (int i = 0; i < count; ++i) columns[i].store(thread_id(), values[i]);
  if (team > subgroup_size) barrier();
  if (team <= subgroup_size) subgroup_barrier();

  const Val member = thread_id() % team;
  const Val leader = thread_id() - member;
  std::vector<Val> striped;
  for (int i = 0; i < count; ++i) {
    // Position i * team + member, in two parts that do not carry into each other.
    const Val item = member % count + i * team % count;
    const Val owner = member / count + i * team / count;
    striped.push_back(columns[item].load(leader + owner));
  }
  return striped;
}

}  // namespace lanewise
