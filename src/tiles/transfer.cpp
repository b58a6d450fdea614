#include "tiles/transfer.h"

#include <lanewise/dsl.h>

#include "tile/tile_layout.h"

namespace lanewise::tiles_internal {
namespace {

/// The part of a patch that is inside both the tile and the view, as distances from its first
/// column.
class Extent {
 public:
  Extent(const Line& line, const Patch& patch, const Val& is_wanted)
      : line_(line),
        patch_(patch),
        start_(line.first + cast(patch.column, line.first.dtype())),
        left_(cast(clamp(line.row.view.extent(0) - line.first, 0, line.columns), i32)),
        end_(select(line.row.exists & is_wanted, left_, 0) - patch.column) {
    if (line.may_start_before)
      begin_.emplace(cast(clamp(0 - line.first, 0, line.columns), i32) - patch.column);
  }

  Val start_of(int run) const { return start_ + run * patch_.gap; }
  /// Whether `count` elements from each of these distances on are inside.
  Val has(const Val& distances, int count = 1) const {
    const Val is_before_end = distances + count <= end_;
    return begin_ ? is_before_end & (distances >= *begin_) : is_before_end;
  }
  Val has_whole(int run) const { return has(Val(run * patch_.gap), patch_.run); }
  Val has_only_first(int run) const {
    const Val is_last = end_ == run * patch_.gap + 1;
    return begin_ ? is_last & (run * patch_.gap >= *begin_) : is_last;
  }
  Val has_each(int run) const { return has(iota(i32, patch_.run) + run * patch_.gap); }

  /// Whether a GPU moves a run by one instruction, which needs one mask for all of it.
  bool moves_vectors() const {
    const View& view = line_.row.view;
    return patch_.run > 1 && line_.is_aligned &&
           tile_internal::alignment_of(view) > size_of(view.dtype());
  }
  /// Whether the view or the tile ends within a run. It is the same for all threads.
  Val cuts_run() const { return (left_ & (patch_.run - 1)) != 0; }

 private:
  const Line& line_;
  const Patch& patch_;
  Val start_;
  Val left_;
  Val end_;
  std::optional<Val> begin_;
};

/// Whether it is a CPU's vector, which needs no alignment, and is faster without a mask.
bool is_alone(const Patch& patch) {
  return patch.run > 1 && Kernel::current({}).fixed_threads() == 1;
}

}  // namespace

Val read_patch(const Line& line, const Patch& patch, CacheHint cache) {
  const Extent extent(line, patch, patch.has_row);
  const View& view = line.row.view;
  const auto read_runs = [&](const std::function<Val(int)>& mask_of, bool is_aligned) {
    std::vector<Val> runs;
    for (int i = 0; i < patch.runs; ++i)
      runs.push_back(view.load(
          extent.start_of(i),
          {.width = patch.run, .mask = mask_of(i), .cache = cache, .aligned = is_aligned}));
    return pack(runs);
  };
  const auto by_elements = [&] {
    return read_runs([&](int i) { return extent.has_each(i); }, false);
  };
  if (!is_alone(patch) && (!extent.moves_vectors() || patch.run == 2)) return by_elements();
  Var values = splat(Val(view.dtype(), 0), patch.width());
  if (is_alone(patch)) {
    when(extent.has_whole(0), [&] {
      values = read_runs([](int) { return Val(true); }, false);
    }).otherwise([&] { values = by_elements(); });
  } else {
    // The usual case stays outside any branch, so that the loads of many patches overlap.
    values = read_runs([&](int i) { return extent.has_whole(i); }, true);
    when(extent.cuts_run(), [&] { values = by_elements(); });
  }
  return values;
}

void write_patch(const Line& line, const Patch& patch, const Val& values, const Val& mask) {
  const bool is_uniform = mask.width() == 1;
  const Extent extent(line, patch,
                      patch.has_row & patch.is_owner & (is_uniform ? mask : Val(true)));
  const Val whole = patch.widened(values);
  const auto write_runs = [&](const std::function<Val(int)>& mask_of, bool is_aligned) {
    for (int i = 0; i < patch.runs; ++i)
      line.row.view.store(extent.start_of(i), subvector(whole, i * patch.run, patch.run),
                          {.mask = mask_of(i), .aligned = is_aligned});
  };
  const auto by_elements = [&] {
    write_runs(
        [&](int i) {
          return is_uniform ? extent.has_each(i)
                            : extent.has_each(i) & subvector(mask, i * patch.run, patch.run);
        },
        false);
  };
  if (!is_uniform || (!is_alone(patch) && !extent.moves_vectors())) return by_elements();
  if (is_alone(patch)) {
    return when(extent.has_whole(0), [&] { write_runs([](int) { return Val(true); }, false); })
        .otherwise(by_elements);
  }
  if (patch.run == 2) {
    // An MMA's pairs are many, so a second copy of their code would cost more than one more store.
    write_runs([&](int i) { return extent.has_whole(i); }, true);
    for (int i = 0; i < patch.runs; ++i)
      line.row.view.store(extent.start_of(i), whole.element(2 * i),
                          {.mask = extent.has_only_first(i)});
    return;
  }
  when(extent.cuts_run(), by_elements).otherwise([&] {
    write_runs([&](int i) { return extent.has_whole(i); }, true);
  });
}

void add_patch_atomically(const Line& line, const Patch& patch, const Val& values,
                          const Val& mask) {
  const Extent extent(line, patch, patch.has_row & patch.is_owner);
  const Val adds = extent.has(patch.distances()) & mask;
  const Val whole = patch.widened(values);
  for (int i = 0; i < patch.width(); ++i) {
    when(adds.element(i), [&] {
      line.row.view.atomic_add(extent.start_of(i / patch.run) + i % patch.run, whole.element(i));
    });
  }
}

}  // namespace lanewise::tiles_internal
