#include "ops/gemm/site.h"

#include <algorithm>
#include <span>

#include <lanewise/dsl.h>
#include <lanewise/tile/fold.h>

namespace lanewise::ops::gemm {
namespace {

Val element_of(const Val& value, int i) { return value.width() == 1 ? value : value.element(i); }

/// The row of `view` that element `i` of the indices names. The last index is not used.
View row_at(const View& view, std::span<const Val> indices, int i) {
  return view.rank() == 1 ? view : row_at(view[element_of(indices[0], i)], indices.subspan(1), i);
}

}  // namespace

VectorSite VectorSite::only_if(const Val& is_wanted) const {
  return VectorSite({at_.matrix, at_.row, at_.first, at_.offsets, at_.run, at_.columns,
                     at_.row_exists & is_wanted});
}

Val VectorSite::column() const { return at_.offsets + at_.first; }
Val VectorSite::run_column() const {
  if (at_.run == at_.offsets.width()) return start_of_run(0);
  std::vector<int> starts;
  for (int i = 0; i < at_.offsets.width(); ++i) starts.push_back(i - i % at_.run);
  return swizzle(column(), starts);
}
Val VectorSite::within(const Val& end) const { return at_.row_exists & (column() < end); }
Val VectorSite::start_of_run(int element) const {
  return at_.first + element_of(at_.offsets, element);
}

std::unique_ptr<Site> VectorSite::halved() const {
  const int width = at_.offsets.width();
  const Val offsets = at_.run == width
                          ? iota(at_.first.dtype(), width / 2) + (at_.offsets.element(0) >> 1)
                          : pairs(at_.offsets).first >> 1;
  return std::make_unique<VectorSite>(VectorPlace{at_.matrix, at_.row, at_.first >> 1, offsets,
                                                  at_.run / 2, at_.columns >> 1, at_.row_exists});
}

Val VectorSite::load_columns(const View& row) const {
  const Val mask = within(row.extent(0));
  std::vector<Val> runs;
  for (int i = 0; i < mask.width(); i += at_.run) {
    runs.push_back(
        row.load(start_of_run(i),
                 {.width = at_.run, .mask = subvector(mask, i, at_.run), .aligned = false}));
  }
  return pack(runs);
}

void VectorSite::store(const View& out, const Val& values) const {
  const Val mask = within(out.extent(-1));
  const Val rounded = cast(values, out.dtype());
  for (int i = 0; i < mask.width(); i += at_.run) {
    out.row(at_.row).store(start_of_run(i), subvector(rounded, i, at_.run),
                           {.mask = subvector(mask, i, at_.run), .aligned = false});
  }
}

Val VectorSite::gather(const View& row, const Val& index, const Val& mask) const {
  std::vector<Val> loaded;
  for (int i = 0; i < index.width(); ++i)
    loaded.push_back(
        row.load(element_of(index, i), {.mask = at_.row_exists & element_of(mask, i)}));
  return pack(loaded);
}

void VectorSite::scatter(const View& view, const std::vector<Val>& indices, const Val& values,
                         const Val& mask) const {
  const Val rounded = cast(values, view.dtype());
  for (int i = 0; i < at_.offsets.width(); ++i) {
    row_at(view, indices, i)
        .store(element_of(indices.back(), i), element_of(rounded, i),
               {.mask = element_of(mask, i)});
  }
}

void VectorSite::combine(const View& view, const std::vector<Val>& indices, const Val& values,
                         Combine combine, const Val& mask) const {
  const auto update = [&](int i, const Val& value, const Val& is_wanted) {
    when(is_wanted, [&] {
      row_at(view, indices, i).atomic_combine(element_of(indices.back(), i), value, combine);
    });
  };
  const int width = at_.offsets.width();
  const Val all = cast(values.width() == 1 ? splat(values, width) : values, view.dtype());
  if (std::ranges::all_of(indices, [](const Val& index) { return index.width() == 1; })) {
    // All elements go to one place, so one atomic serves.
    const Val wanted = select(mask, all, Fold(combine, view.dtype()).identity());
    return update(0, reduce(wanted, combine), reduce(mask, Combine::bit_or));
  }
  for (int i = 0; i < width; ++i) update(i, all.element(i), element_of(mask, i));
}

}  // namespace lanewise::ops::gemm
