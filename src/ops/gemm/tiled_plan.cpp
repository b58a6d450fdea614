#include <algorithm>
#include <cmath>
#include <tuple>

#include <lanewise/tile/tile_writer.h>

#include "base/arithmetic.h"
#include "ops/gemm/plan.h"

namespace lanewise::ops::gemm {
namespace {

/// The tiled GEMM's tile shape, split-K factor and cluster size.
struct Tiling {
  int rows = 0;
  int columns = 0;
  int block_k = 0;
  int64_t split_count = 1;
  int cluster = 1;
};

int64_t tiles_of(const Problem& problem, int rows, int columns) {
  return problem.matrices * ceil_div(problem.m, rows) * ceil_div(problem.n, columns);
}

/// A cost model: the nanoseconds that a tiling takes, less the overhead that all tilings share. The
/// rates are an H100's.
double estimate(const Tiling& tiling, const Problem& problem, int processors) {
  // A K step is bound by MMA throughput, by loads or by latency. They overlap imperfectly, so they
  // are combined by a 4-norm, which is a soft maximum.
  const double mma_time = tiling.rows * tiling.columns / 51.;
  const double load_time = (tiling.rows + tiling.columns) * 1.15;
  constexpr double latency = 140;
  const auto fourth_power = [](double x) { return x * x * x * x; };
  const double step = std::sqrt(
      std::sqrt(fourth_power(mma_time) + fourth_power(load_time) + fourth_power(latency)));

  constexpr double memory_bytes = 3000;  // Per nanosecond, as is `summed_bytes`.
  constexpr double summed_bytes = 1400;
  constexpr double second_launch = 1500;
  constexpr int64_t steps_to_store = 2;
  const int64_t waves =
      ceil_div(tiles_of(problem, tiling.rows, tiling.columns) * tiling.split_count, processors);
  const int64_t steps =
      waves * (ceil_div(problem.k, tiling.block_k * tiling.split_count) + steps_to_store);
  const auto inputs = static_cast<double>(problem.matrices * (problem.m + problem.n)) *
                      static_cast<double>(problem.k);
  const auto partials =
      static_cast<double>(problem.matrices * problem.m * problem.n * tiling.split_count);
  return std::max(static_cast<double>(steps) * step, inputs * size_of(f16) / memory_bytes) +
         (tiling.split_count > 1 ? second_launch + partials * size_of(f32) / summed_bytes : 0);
}

Tiling choose_for_wgmma(const Target& target, bool needs_32_columns, const Problem& problem) {
  constexpr int block_k = 64;
  constexpr int least_steps = 4;
  Tiling best;
  double least = INFINITY;
  for (const int rows : {64, 128}) {
    for (int columns = 32; columns <= 256; columns += needs_32_columns || columns < 128 ? 32 : 16) {
      const int64_t room = target.processors / tiles_of(problem, rows, columns);
      const int64_t most =
          std::clamp<int64_t>(std::min(room, problem.k / block_k / least_steps), 1, 32);
      for (const int64_t split_count : {int64_t{1}, most}) {
        if (split_count > 1 && problem.is_reproducible) continue;
        const Tiling tiling{rows, columns, block_k, split_count};
        const double time = estimate(tiling, problem, target.processors);
        if (time < least) std::tie(least, best) = std::pair(time, tiling);
      }
    }
  }
  best.cluster = ceil_div(problem.m, best.rows) % 2 == 0 ? 2 : 1;
  return best;
}

Tiling choose_for_subgroups(const Target& target, DType dtype, const Problem& problem) {
  constexpr int row_bytes = 64;
  const bool fills_large = problem.m > 64 && tiles_of(problem, 128, 128) >= target.processors;
  const int side = fills_large && target.has_async_copy ? 128 : 64;
  const int block_k = (side == 64 && target.has_async_copy ? 2 : 1) * row_bytes / size_of(dtype);
  const int64_t room = int64_t{2} * target.processors / tiles_of(problem, side, side);
  if (problem.is_reproducible) return {side, side, block_k};
  return {side, side, block_k, std::clamp<int64_t>(std::min(room, problem.k / block_k / 8), 1, 32)};
}

/// The accumulators and both input tiles must stay in a core's L2 cache. The inputs are repacked
/// for each output tile, so larger tiles spend less time on packing.
Tiling choose_for_cpu(const Target& target, bool halves, const Problem& problem) {
  if (problem.m <= 24) return {24, 64, cpu_block_k};
  const auto gives_each_core = [&](const Tiling& tiling, int64_t tiles) {
    return tiles_of(problem, tiling.rows, tiling.columns) >= tiles * target.processors;
  };
  // Cores with AVX-512 have an L2 cache of 1 MB or more. A step that halves takes a row of
  // accumulators as one vector, and a vector cannot be this wide.
  constexpr Tiling largest{384, 512, cpu_block_k};
  const bool may_be_largest = target.vector_bytes == 64 && !halves && problem.m > largest.rows;
  if (may_be_largest && gives_each_core(largest, 4)) return largest;
  // The halved results need cache too, so its tile is shorter.
  const Tiling large{halves ? 144 : 240, 256, cpu_block_k};
  return gives_each_core(large, 2) ? large : Tiling{96, 64, cpu_block_k};
}

Tiling choose_tiling(const Target& target, MatrixUnit unit, const Spec& spec,
                     const Problem& problem) {
  if (unit == MatrixUnit::async_mma)
    return choose_for_wgmma(target, spec.b.transposed || spec.epilogue.halves(), problem);
  return unit == MatrixUnit::wide_fma ? choose_for_cpu(target, spec.epilogue.halves(), problem)
                                      : choose_for_subgroups(target, spec.a.form.dtype, problem);
}

MatrixUnit choose_unit(const Tuning& tuning, DType dtype, const Problem& problem) {
  const bool takes_tf32 = dtype == f32 && problem.allows_tf32;
  return tuning.matrix_unit(takes_tf32 ? f16 : dtype, problem.inputs_allow_tma && !takes_tf32);
}

Tiling overridden(const Tuning& tuning, MatrixUnit unit, Tiling tiling) {
  tiling.rows = tuning.size("matmul.rows", tiling.rows, 64, 128);
  tiling.split_count = std::max(tuning.get("matmul.splits", tiling.split_count), 1);
  const int columns = tuning.multiple("matmul.columns", tiling.columns, 16, 16, 256);
  if (unit == MatrixUnit::async_mma) {
    tiling.columns = columns;
    tiling.block_k = tuning.size("matmul.depth", tiling.block_k, 64, 256);
    tiling.cluster = tuning.size("matmul.cluster", tiling.cluster, 1, 2);
  } else if (columns != tiling.columns) {
    tiling.columns = columns < 128 ? 64 : 128;
  }
  return tiling;
}

/// The `edge_extent` for the last tile along M: its real rows, rounded up, or 0 to load it whole.
/// Each value compiles another kernel, so the rounding gets coarser as M grows and that tile
/// matters less.
int edge_rows(int64_t m, int rows) {
  constexpr int64_t few = 384;
  constexpr int64_t too_many_to_care = 1536;
  const auto in_last = static_cast<int>((m - 1) % rows + 1);
  if (m > few) {
    const auto edge = static_cast<int>(round_up(in_last + 16, 32) - 16);
    return m <= too_many_to_care && edge + 32 < rows ? edge : 0;
  }
  const auto edge = static_cast<int>(in_last <= 8 ? 8 : round_up(in_last, 16));
  return edge < rows ? edge : 0;
}

}  // namespace

Plan plan_tiled_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  const Target& target = tuning.target();
  const DType dtype = spec.a.form.dtype;
  const MatrixUnit unit = choose_unit(tuning, dtype, problem);
  const Tiling tiling = overridden(tuning, unit, choose_tiling(target, unit, spec, problem));
  const Crew crew = Crew::of(unit, tiling.rows, tiling.columns);

  Plan plan;
  plan.split(std::max<int64_t>(ceil_div(problem.k, tiling.block_k), 1), tiling.split_count);

  TiledGemm loop{tiling.rows, tiling.columns, tiling.block_k};
  const bool stores_with_tma = crew.is_async() && problem.out_allows_tma && plan.split_count == 1 &&
                               tuning.get("x.store", 1) != 0;
  loop.out_buffers = stores_with_tma ? 2 : 0;
  const int stage_bytes =
      SharedTile::bytes(crew, {dtype, Side::left, tiling.rows + tiling.columns, tiling.block_k});
  loop.pipeline =
      PipelineSpec::of(target, crew, stage_bytes, TileWriter::bytes(crew, loop.out_buffers));
  loop.pipeline.cluster = tiling.cluster;
  loop.pipeline.stages =
      std::min(loop.pipeline.stages, std::max(2, tuning.get("x.smem", 999) * 1024 / stage_bytes));
  if (loop.pipeline.boxes) loop.edge_rows = edge_rows(problem.m, tiling.rows);
  const bool reads_b_once = problem.m <= loop.cluster_rows();
  if (crew.is_async() && reads_b_once) loop.b_cache = CacheHint::streaming;
  if (loop.pipeline.boxes && problem.m <= 256 && problem.matrices == 1 && !spec.b.transposed) {
    const int bytes = tuning.multiple("matmul.early_kib", 48, 1, 0, 1024) * 1024;
    loop.early_depth = bytes / size_of(dtype) / tiling.columns / 64 * 64;
  }

  // With TMA the kernel is persistent: a group per SM loops over tiles, so the producer warp loads
  // the next tile during this one's epilogue.
  const int64_t down = ceil_div(problem.m, loop.cluster_rows());
  const int64_t tiles =
      problem.matrices * plan.split_count * down * ceil_div(problem.n, loop.columns);
  const int64_t most =
      tuning.get("matmul.groups", loop.pipeline.boxes ? target.processors : 1 << 30);
  plan.shape = {std::clamp<int64_t>(most / tiling.cluster, 1, tiles) * tiling.cluster};
  plan.loop = loop;
  return plan;
}

}  // namespace lanewise::ops::gemm
