#include "ops/gemm/tile_epilogue.h"

#include <algorithm>
#include <vector>

#include <lanewise/dsl.h>

#include "ops/gemm/loaders.h"

namespace lanewise::ops::gemm {
namespace {

/// The columns that a thread holds of one row of `Fragments`.
class FragmentSite final : public VectorSite {
 public:
  FragmentSite(const Fragments& acc, const tiles::BatchOrigin& work, const Val& row,
               const HeldColumns& held, const Val& rows, const Val& columns)
      : VectorSite({to_index(0), work.matrix * rows + row, work.column, to_index(held.indices()),
                    acc.crew().is_wide() ? held.width() : 2, columns, row < rows}),
        work_(work),
        row_(row),
        held_(held) {}

  Val load(const View& operand) const override {
    return held_.load(operand.row(work_.matrix, 2)[row_], work_.column, row_ < operand.extent(-2));
  }

 private:
  tiles::BatchOrigin work_;
  Val row_;
  HeldColumns held_;
};

}  // namespace

void finish_tile(const GemmEpilogue& epilogue, TileWriter& writer, const Fragments& acc,
                 const tiles::BatchOrigin& work, size_t first_step) {
  const EpilogueSpec& spec = epilogue.spec();
  const View& out = epilogue.out();
  const bool is_wide = first_step < spec.wide_steps();
  const size_t end = is_wide && !spec.stores() ? spec.wide_steps() : spec.steps.size();
  const auto apply = [&](const Val& values, const HeldRow& row, const HeldColumns& held) {
    const FragmentSite site(acc, work, work.row + to_index(row.index), held, out.extent(-2),
                            out.extent(-1) << (is_wide ? 1 : 0));
    return epilogue.apply(site, values, first_step, end);
  };

  if (spec.stores()) {
    constexpr int strip = 64;  // Running on so many columns at a time bounds the register use.
    const int share = acc.columns() / acc.crew().across;
    acc.for_each_row([&](const HeldRow& row) {
      for (int first = 0; first < share; first += strip) {
        const HeldColumns held = acc.held(first, std::min(strip, share - first));
        apply(acc.get(row, held), row, held);
      }
    });
  } else if (is_wide) {
    // The halved values move into fragments of their own, which `TileWriter` stores at full width.
    Fragments halved(acc.crew(), acc.rows(), acc.columns() / 2);
    halved.limit_rows(acc.rows_that_matter());
    acc.for_each_row([&](const HeldRow& row) {
      halved.set_from_pairs(row, apply(acc.get(row), row, acc.held()));
    });
    finish_tile(epilogue, writer, halved, {work.matrix, work.row, work.column >> 1}, end);
  } else {
    std::vector<Val> corner = batch_position(out, work.matrix);
    for (const Val& index : {work.row, work.column}) corner.push_back(index);
    writer.store(acc, {out, corner}, apply);
  }
}

}  // namespace lanewise::ops::gemm
