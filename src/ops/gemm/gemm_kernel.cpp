// The tiled GEMM, for every target. A tile scheduler hands each group output tiles; with split-K,
// each split of a tile is a work item of its own. For each block of K, the pipeline loads a tile of
// a and one of b into shared memory (by TMA on Hopper), and the crew multiplies them into f32
// accumulators (by WGMMA, MMA or FMA). The epilogue runs on the accumulators, and `TileWriter`
// stores them.
//
// Launch: any number of clusters along x, up to one per tile. With fewer, each loops over tiles.
// "raster_height" is the height of the scheduler's stripes, in clusters.

#include <algorithm>

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>
#include <lanewise/tile/tile_writer.h>

#include "ops/gemm/loaders.h"

namespace lanewise::ops::gemm {
namespace {

struct WorkTile {
  Val matrix;  ///< Its number in "out". With split-K, that includes the split.
  Val row;
  Val column;
};

/// A static tile scheduler with grouped rasterization, as in Triton's GROUP_M or CUTLASS's swizzle.
/// Tiles are numbered down a stripe of `raster_height` tiles and then across it. With a height of
/// 2:
///
///     0  2  4
///     1  3  5
///     6  8 10
///     7  9 11
///
/// Tiles that run at the same time then share both rows of a and columns of b in the L2 cache.
class TileScheduler {
 public:
  TileScheduler(Kernel& k, const Spec& p, const TiledGemm& spec, const View& out)
      : spec_(spec),
        out_columns_(p.epilogue.halves() ? spec.columns / 2 : spec.columns),
        raster_height_(k.scalar("raster_height", p.index_type)),
        down_(ceil_div(out.extent(-2), spec.cluster_rows())),
        across_(ceil_div(out.extent(-1), out_columns_)),
        count_(out.row_count(2) * down_ * across_) {
    k.describe_launch(fmt::format(
        "Any clusters along x, up to one for each tile of {} rows by {} columns of out. Tiles are "
        "visited in stripes that are raster_height tiles high, from 1 up to the tiles along M.",
        spec.cluster_rows(), out_columns_));
  }

  Range of_this_cluster() const {
    const int cluster = spec_.pipeline.cluster;
    return range(to_index(group_id() / cluster), count_, to_index(group_count() / cluster))
        .unguarded();
  }

  WorkTile operator[](const Val& number) const {
    const Val matrix = number / (down_ * across_);
    const Val in_matrix = number - matrix * down_ * across_;
    const Val top = in_matrix / (raster_height_ * across_) * raster_height_;
    const Val height = min(raster_height_, down_ - top);
    const Val in_stripe = in_matrix - top * across_;
    const Val across = in_stripe / height;
    const Val row = (top + in_stripe - across * height) * spec_.cluster_rows();
    return {matrix, row + to_index(cluster_rank()) * spec_.rows, across * spec_.columns};
  }

 private:
  const TiledGemm& spec_;
  int out_columns_;
  Val raster_height_;
  Val down_;
  Val across_;
  Val count_;
};

/// The columns that a thread holds of one row of `Fragments`.
class FragmentSite final : public VectorSite {
 public:
  FragmentSite(const Fragments& acc, const WorkTile& work, const Val& row, const HeldColumns& held,
               const Val& rows, const Val& columns)
      : VectorSite({to_index(0), work.matrix * rows + row, work.column, to_index(held.indices()),
                    acc.crew().is_wide() ? held.width() : 2, columns, row < rows}),
        work_(work),
        row_(row),
        held_(held) {}

  Val load(const View& operand) const override {
    return held_.load(operand.row(work_.matrix, 2)[row_], work_.column, row_ < operand.extent(-2));
  }

 private:
  WorkTile work_;
  Val row_;
  HeldColumns held_;
};

/// Runs the epilogue, from `first_step` on, on a tile of accumulators, and stores the results.
void finish_tile(const GemmEpilogue& epilogue, TileWriter& writer, const Fragments& acc,
                 const WorkTile& work, size_t first_step = 0) {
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

}  // namespace

void TiledGemm::trace(Kernel& k, const Spec& p) const {
  const DenseLoader a(k, "a", p.a);
  const DenseLoader b(k, "b", p.b);
  const GemmEpilogue epilogue(k, p.epilogue);
  const TileScheduler scheduler(k, p, *this, epilogue.out());
  const KSteps steps(k, p, a.depth(), block_k);
  k.variant("a_transposed", p.a.transposed);
  k.variant("b_transposed", p.b.transposed);
  k.variant("cluster", pipeline.cluster > 1);

  const DType dtype = p.a.form.dtype;
  const Crew& crew = pipeline.crew;
  Pipeline stages(pipeline);
  const StagedTile a_tile =
      stages.tile("a_tile", {dtype, Side::left, rows, block_k, p.a.transposed});
  const StagedTile b_tile =
      stages.tile("b_tile", {dtype, Side::right, columns, block_k, p.b.transposed});
  if (crew.unit == MatrixUnit::fma) k.resident_groups(2);
  TileWriter writer(crew, out_buffers);
  let_later_launches_start();
  wait_for_earlier_launches();

  stages.run([&] {
    for (const Val number : scheduler.of_this_cluster()) {
      const WorkTile work = scheduler[number];
      const std::vector<Val> position = batch_position(epilogue.out(), work.matrix);
      const Val first_step = steps.first(position[0]);
      const std::vector<Val> in_a = a.position_of(position);
      const std::vector<Val> in_b = b.position_of(position);

      const auto fetch = [&](const Val& step, const Stage& stage) {
        const Val start = (first_step + to_index(step)) * block_k;
        stage.load(a_tile, a.corner(in_a, work.row, start), {.edge_extent = edge_rows});
        stage.load(b_tile, b.corner(in_b, work.column, start),
                   {.is_common = true, .cache = b_cache});
      };
      stages.job(steps.count(position[0]), fetch, [&] {
        Fragments acc(crew, rows, columns);
        acc.limit_rows(epilogue.out().extent(-2) - work.row);
        acc.limit_columns(b.rows() - work.column);
        stages.for_each_step(acc, [&](const Val& /*step*/, const Stage& stage) {
          add_product(acc, stage[a_tile], stage[b_tile]);
        });
        finish_tile(epilogue, writer, acc, work);
      });
    }
  });
  writer.finish();
}

}  // namespace lanewise::ops::gemm
