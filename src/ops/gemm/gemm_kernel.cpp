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
namespace {

/// Prefetches to L2 the start of each row of b that the first wave of tiles reads. With few rows of
/// a, the kernel is bound by reading b, so this keeps memory busy until earlier launches finish.
void prefetch_first_wave(const TiledGemm& s, const View& b, const KSteps& steps,
                         const Val& splits) {
  const int sector = 32 / size_of(b.dtype());
  const int in_row = s.early_depth / sector;
  const int threads = s.pipeline.crew.threads();
  const Val groups = to_index(group_count());
  const Val rows = min(b.extent(0) * splits, groups * s.columns);
  // A loop whose length differed between threads would cost the main loop its uniform registers.
  for (const Val first : range(to_index(group_id()) * threads, rows * in_row, groups * threads)
                             .unguarded()
                             .unrolled(1)) {
    const Val i = min(first + to_index(thread_id()), rows * in_row - 1);
    const Val split = i / in_row / b.extent(0);
    const Val column = steps.first(split) * s.block_k + i % in_row * sector;
    prefetch(b[i / in_row - split * b.extent(0)], min(column, b.extent(1) - 1));
  }
}

}  // namespace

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
  if (k.variant("prefetches", early_depth > 0))
    prefetch_first_wave(*this, b.matrix(batch_position(out, to_index(0))), steps, out.row_count(2));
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
