// The tiled GEMM, for every target. Each group takes output tiles from a persistent grid; with
// split-K, each split of a tile is a work item of its own. The tile layer loads the blocks of a and
// b ahead (by TMA on Hopper), and multiplies them into f32 accumulators (by WGMMA, MMA or FMA). The
// epilogue then runs on each thread's share of those, as it does after a GEMV.
//
// Launch: any number of clusters along x, up to one per tile. With fewer, each loops over tiles.

#include <vector>

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tiles.h>

#include "ops/gemm/loaders.h"
#include "ops/gemm/tile_epilogue.h"

namespace lanewise::ops::gemm {

void TiledGemm::trace(Kernel& k, const Spec& p) const {
  const DenseLoader a(k, "a", p.a);
  const DenseLoader b(k, "b", p.b);
  const GemmEpilogue epilogue(k, p.epilogue);
  const View& out = epilogue.out();
  const KSteps steps(k, p, a.depth(), block_k);
  k.variant("a_transposed", p.a.transposed);
  k.variant("b_transposed", p.b.transposed);
  k.variant("cluster", pipeline.cluster > 1);
  k.describe_launch(
      fmt::format("Any clusters along x, up to one for each tile of {} rows by {} columns of out.",
                  cluster_rows(), p.epilogue.halves() ? columns / 2 : columns));
  tiles::configure(tiles::Options::of(pipeline));
  if (pipeline.crew.unit == MatrixUnit::fma) k.resident_groups(2);
  const TileWriter writer(pipeline.crew, out_buffers);
  let_later_launches_start();
  wait_for_earlier_launches();

  for (const tiles::BatchOrigin work :
       tiles::grid(out.row_count(2), out.extent(-2), b.rows(), {rows, columns})) {
    const std::vector<Val> batch = batch_position(out, work.matrix);
    const Val first = max(steps.first(batch[0]), 0) * block_k;
    tiles::limit_rows(out.extent(-2) - work.row);
    Var acc = tiles::zeros({rows, columns});
    for (const Val step : tiles::pipeline(steps.count(batch[0]), 1)) {
      const Val start = first + step * block_k;
      const Val left = a.tile(batch, work.row, start, {rows, block_k}, {.edge_rows = edge_rows});
      const Val right = b.tile(batch, work.column, start, {columns, block_k}, {.cache = b_cache});
      acc += tiles::dot(left, tiles::transpose(right), {.columns = b.rows() - work.column});
    }
    tiles::with_fragments(acc, [epilogue, own = writer, work](const Fragments& sums) mutable {
      finish_tile(epilogue, own, sums, work);
    });
  }
  writer.finish();
}

}  // namespace lanewise::ops::gemm
