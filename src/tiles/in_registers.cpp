// Tiles on a GPU. The threads form a grid, whose place along each axis of a tile comes from some
// bits of the lane id and from the subgroup. A thread holds a few rows (slots), and the same runs
// of columns in each.

#include <deque>
#include <map>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/lane_layout.h"
#include "tile/tile_layout.h"
#include "tiles/distribution.h"

namespace lanewise::tiles_internal {
namespace {

using tile_internal::band_rows;
using tile_internal::block_size;

/// The threads along one axis of a tile.
struct ThreadAxis {
  std::vector<int> lane_bits;
  int subgroups = 1;
  Val lane;      ///< The thread's place among the lanes that differ in those bits.
  Val subgroup;  ///< Its subgroup's place.

  int lanes() const { return 1 << lane_bits.size(); }
  Val is_first() const { return (lane == 0) & (subgroup == 0); }
};

std::array<ThreadAxis, 2> axes_of(const Crew& crew) {
  const tile_internal::LaneLayout lanes = tile_internal::LaneLayout::of(crew);
  const Val subgroup = crew.is_async() ? uniform_subgroup_id() : subgroup_id();
  const bool is_column = crew.across == 1;
  return {ThreadAxis{{lanes.row_bits.begin(), lanes.row_bits.end()},
                     crew.down,
                     lanes.row(),
                     is_column ? subgroup : subgroup % crew.down},
          ThreadAxis{{lanes.pair_bits.begin(), lanes.pair_bits.end()},
                     crew.across,
                     lanes.column() >> 1,
                     is_column ? Val(0) : subgroup / crew.down}};
}

std::array<ThreadAxis, 2> axes_of(const Blocking& blocking, int threads) {
  const int lanes = std::min(blocking.across, subgroup_size);
  const int across = blocking.across / lanes;
  std::array<std::vector<int>, 2> bits;
  for (int bit = 0; (1 << bit) < subgroup_size; ++bit)
    bits.at((1 << bit) < lanes ? 1 : 0).push_back(bit);
  const int down = threads / subgroup_size / across;
  return {ThreadAxis{bits[0], down, lanes == subgroup_size ? Val(0) : lane_id() / lanes,
                     down == 1 ? Val(0) : subgroup_id() / across},
          ThreadAxis{bits[1], across, lane_id() % lanes, subgroup_id() % across}};
}

/// A variable for each run of each slot.
class RunStorage final : public Storage {
 public:
  RunStorage(DType dtype, int slots, int runs, int run) : runs_(runs) {
    for (int i = 0; i < slots * runs; ++i) variables_.emplace_back(splat(Val(dtype, 0), run));
  }

  Val get(const Patch& patch) const override {
    std::vector<Val> parts;
    for (int i = 0; i < patch.runs; ++i)
      parts.push_back(variables_.at(patch.slot * runs_ + patch.first_run + i));
    return pack(parts);
  }

  void set(const Patch& patch, const Val& values) override {
    const Val whole = patch.widened(values);
    for (int i = 0; i < patch.runs; ++i)
      variables_.at(patch.slot * runs_ + patch.first_run + i) =
          subvector(whole, i * patch.run, patch.run);
  }

 private:
  int runs_;
  std::deque<Var> variables_;
};

class FragmentStorage final : public Storage {
 public:
  FragmentStorage(const Crew& crew, DType dtype, Shape shape) {
    fragments = std::make_unique<Fragments>(crew, shape.rows, shape.columns, dtype);
  }

  Val get(const Patch& patch) const override {
    return fragments->get({patch.row, patch.slot},
                          fragments->held(patch.first_run * block_size, patch.runs * block_size));
  }
  void set(const Patch& patch, const Val& values) override {
    fragments->set({patch.row, patch.slot}, values);
  }
};

class InRegisters final : public Distribution {
 public:
  InRegisters(const Plan& plan, CrewBarrier& barrier)
      : crew_(plan.crew),
        run_(crew_ ? 2 : plan.blocking.run),
        axes_(crew_ ? axes_of(*crew_) : axes_of(plan.blocking, plan.threads)),
        barrier_(barrier) {}

  void for_each_patch(Shape shape, const Visit& visit, int most_runs) override {
    check_size(shape);
    const int count = runs(shape);
    for (int slot = 0; slot < slots(shape); ++slot) {
      for (int first = 0; first < count; first += std::min(most_runs, count))
        visit(patch(shape, slot, first, std::min(most_runs, count - first)));
    }
  }

  std::unique_ptr<Storage> allocate(DType dtype, Shape shape, bool is_for_product) override {
    check_size(shape);
    if (is_for_product) return std::make_unique<FragmentStorage>(*crew_, dtype, shape);
    return std::make_unique<RunStorage>(dtype, slots(shape), runs(shape),
                                        shape.columns == 1 ? 1 : run_);
  }

  void reduce_own(Storage& result, DType dtype, Shape shape, int axis, Combine combine,
                  const Values& values) override {
    const Shape reduced = axis == 0 ? Shape{1, shape.columns} : Shape{shape.rows, 1};
    for_each_patch(
        shape,
        [&](const Patch& whole) {
          const Val own =
              select(whole.is_real(), whole.widened(values(whole)), identity_of(combine, dtype));
          const Patch part = whole.within(reduced);
          if (axis == 1) return result.set(part, reduce(own, combine));
          result.set(part, whole.slot == 0 ? own : combined(result.get(part), own, combine));
        },
        INT32_MAX);
  }

  std::shared_ptr<Storage> reduce_across(Id site, std::shared_ptr<Storage> own, Shape shape,
                                         int axis, Combine combine) override {
    const ThreadAxis& along = axes_.at(axis);
    for (const int bit : along.lane_bits) {
      for_each_patch(
          shape,
          [&](const Patch& part) {
            const Val value = own->get(part);
            own->set(part, combined(value, shuffle_xor(value, 1 << bit), combine));
          },
          INT32_MAX);
    }
    if (shape.is_tile() && along.subgroups == 1) return own;
    // A scalar may steer a branch, so the compiler must see that all threads have the same.
    const Patch first = patch(shape, 0, 0, 1);
    std::shared_ptr<Storage> all = allocate(own->get(first).dtype(), shape, false);
    if (axes_[0].subgroups * axes_[1].subgroups == 1) {
      all->set(first, shuffle(own->get(first), 0));
    } else {
      exchange_between_subgroups(site, *own, *all, shape, axis, combine);
    }
    return all;
  }

  std::unique_ptr<Storage> store_halves(DType dtype, Shape shape, const Values& values) override {
    if (!crew_ || !fits_fragments(*crew_, dtype, shape)) return nullptr;
    std::unique_ptr<Storage> storage = allocate(dtype, shape, true);
    for_each_patch(
        {shape.rows, 2 * shape.columns},
        [&](const Patch& wide) {
          storage->fragments->set_from_pairs({wide.row, wide.slot}, values(wide));
        },
        INT32_MAX);
    return storage;
  }

 private:
  int gap() const { return crew_ ? block_size : run_ * axes_[1].lanes() * axes_[1].subgroups; }
  /// The rows that all threads together hold in one slot, or in the two of an MMA's band.
  int period() const { return (crew_ ? band_rows : axes_[0].lanes()) * axes_[0].subgroups; }

  int slots(Shape shape) const {
    return shape.rows == 1 ? 1 : static_cast<int>(ceil_div(shape.rows, period())) * (crew_ ? 2 : 1);
  }
  int runs(Shape shape) const {
    return static_cast<int>(
        ceil_div(shape.columns, int64_t{run_} * axes_[1].lanes() * axes_[1].subgroups));
  }

  void check_size(Shape shape) const {
    // Twice a thread's registers, since 16-bit elements share them and a few may spill.
    constexpr int most = 512;
    const int64_t width = int64_t{runs(shape)} * (shape.columns == 1 ? 1 : run_);
    if (slots(shape) * width <= most && width <= ir::max_width) return;
    tile_internal::reject(
        fmt::format("a {} tile does not fit the registers of {} threads: each would hold {} "
                    "elements, {} of them in one row, and "
                    "the most are {} and {}; use a smaller tile or more subgroups",
                    to_string(shape), axes_[0].subgroups * axes_[1].subgroups * subgroup_size,
                    slots(shape) * width, width, most, ir::max_width));
  }

  Patch patch(Shape shape, int slot, int first_run, int count) const {
    const auto& [down, across] = axes_;
    const int rows_before = crew_ ? slot / 2 * period() + slot % 2 * block_size : slot * period();
    const Val row = down.subgroup * (period() / down.subgroups) + down.lane + rows_before;
    const int share = crew_ ? runs(shape) * block_size : across.lanes() * run_;
    const bool is_whole = runs(shape) * run_ * across.lanes() * across.subgroups == shape.columns;
    const bool is_last_round = (slot / (crew_ ? 2 : 1) + 1) * period() > shape.rows;
    const Patch whole{.row = row,
                      .column = across.subgroup * share + across.lane * run_ + first_run * gap(),
                      .run = run_,
                      .runs = count,
                      .gap = gap(),
                      .slot = slot,
                      .first_run = first_run,
                      .has_row = is_last_round ? row < shape.rows : Val(true),
                      .limit = is_whole ? std::nullopt : std::optional(shape.columns),
                      .is_owner = (shape.rows > 1 ? Val(true) : down.is_first()) &
                                  (shape.columns > 1 ? Val(true) : across.is_first())};
    return whole.within(shape);
  }

  /// Each subgroup along the axis publishes its partial results, and every thread combines them.
  void exchange_between_subgroups(Id site, const Storage& own, Storage& result, Shape shape,
                                  int axis, Combine combine) {
    const ThreadAxis& along = axes_.at(axis);
    const ThreadAxis& other = axes_.at(1 - axis);
    const Patch first = patch(shape, 0, 0, runs(shape));
    const int count = slots(shape) * first.width();
    const bool is_scalar = !shape.is_tile();
    const Val place = is_scalar ? Val(0) : other.subgroup * other.lanes() + other.lane;
    const int places = is_scalar ? 1 : other.subgroups * other.lanes();
    if (!partials_.contains(site)) {
      partials_.emplace(site, Kernel::current().shared("partials", own.get(first).dtype(),
                                                       {along.subgroups, places, count}));
    }
    const View& partials = partials_.at(site);
    const Val writes = (along.lane == 0) & (is_scalar ? other.is_first() : Val(true));
    barrier_.wait();
    for_each_patch(
        shape,
        [&](const Patch& part) {
          partials[along.subgroup][place].store(part.slot * part.width(), own.get(part),
                                                {.mask = writes});
        },
        INT32_MAX);
    barrier_.wait();
    for_each_patch(
        shape,
        [&](const Patch& part) {
          const auto of = [&](int subgroup) {
            return partials[subgroup][place].load(part.slot * part.width(),
                                                  {.width = part.width()});
          };
          Var total = of(0);
          for (int subgroup = 1; subgroup < along.subgroups; ++subgroup)
            total = combined(total, of(subgroup), combine);
          result.set(part, total);
        },
        INT32_MAX);
  }

  std::optional<Crew> crew_;
  int run_;
  std::array<ThreadAxis, 2> axes_;  // Down the rows, and across the columns.
  CrewBarrier& barrier_;
  std::map<Id, View> partials_;
};

}  // namespace

std::unique_ptr<Distribution> distribute_to_registers(const Plan& plan, CrewBarrier& barrier) {
  return std::make_unique<InRegisters>(plan, barrier);
}

}  // namespace lanewise::tiles_internal
