// Plans the tiled GEMM: its tile shape, split-K factor, pipeline and grid.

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

/// Up to this M, reading b bounds a product, or nearly so.
constexpr int64_t most_memory_bound_rows = 256;
constexpr int usual_block_k = 64;

/// The nanoseconds that an SM takes for 64 along K.
double step_time(const Tiling& tiling) {
  // A K step is bound by MMA throughput, by loads or by latency. They overlap imperfectly, so they
  // are combined by a 4-norm, which is a soft maximum.
  const double mma_time = tiling.rows * tiling.columns / 51.;
  const double load_time = (tiling.rows + tiling.columns) * 1.15;
  const double latency = tiling.block_k > usual_block_k ? 100 : 140;
  const auto fourth_power = [](double x) { return x * x * x * x; };
  return std::sqrt(
      std::sqrt(fourth_power(mma_time) + fourth_power(load_time) + fourth_power(latency)));
}

/// A cost model: the nanoseconds that a tiling takes, less the overhead that all tilings share. The
/// rates are an H100's.
double estimate(const Tiling& tiling, const Problem& problem, int processors) {
  constexpr double memory_bytes = 3000;  // Per nanosecond, as are the next two.
  constexpr double summed_bytes = 1400;
  constexpr double finished_elements = 5;
  constexpr double second_launch = 1500;
  constexpr int64_t steps_to_store = 2;
  const int64_t tiles = tiles_of(problem, tiling.rows, tiling.columns) * tiling.split_count;
  const int64_t full_waves = (tiles - 1) / processors;
  const int64_t steps = ceil_div(problem.k, usual_block_k * tiling.split_count) + steps_to_store;
  const double tile_time = static_cast<double>(steps) * step_time(tiling);
  const double reading = static_cast<double>(problem.matrices * (problem.m + problem.n)) *
                         static_cast<double>(problem.k) * size_of(f16) / memory_bytes;
  // The last wave may have too few tiles to keep memory busy, and no loads overlap its epilogue.
  const double before_last =
      static_cast<double>(full_waves * processors) / static_cast<double>(tiles);
  const double epilogue = tiling.rows * tiling.columns / finished_elements;
  const auto partials =
      static_cast<double>(problem.matrices * problem.m * problem.n * tiling.split_count);
  return std::max(static_cast<double>(full_waves) * tile_time, reading * before_last) +
         std::max(tile_time, reading * (1 - before_last) + epilogue) +
         (tiling.split_count > 1 ? second_launch + partials * size_of(f32) / summed_bytes : 0);
}

Tiling choose_for_wgmma(const Target& target, bool needs_32_columns, const Problem& problem) {
  constexpr int least_steps = 4;
  const bool has_few_rows = problem.m <= most_memory_bound_rows;
  const int64_t most_splits =
      problem.is_reproducible ? 1
                              : std::clamp<int64_t>(problem.k / usual_block_k / least_steps, 1, 32);
  Tiling best;
  double least = INFINITY;
  for (const int rows : {64, 128}) {
    for (int columns = 32; columns <= 256;
         columns += needs_32_columns || (columns < 128 && !has_few_rows) ? 32 : 16) {
      // Small tiles are bound by the barriers of each stage, so their stages are twice as deep.
      const bool is_deep = has_few_rows && rows + columns <= 128 && problem.k > 2 * usual_block_k;
      const int64_t room = target.processors / tiles_of(problem, rows, columns);
      for (const int64_t split_count : {int64_t{1}, std::clamp<int64_t>(room, 1, most_splits)}) {
        const Tiling tiling{rows, columns, usual_block_k * (is_deep ? 2 : 1), split_count};
        const double time = estimate(tiling, problem, target.processors);
        if (time < least) std::tie(least, best) = std::pair(time, tiling);
      }
    }
  }
  // A cluster takes 0.7 us longer to start, which multicast repays only in a longer product.
  constexpr double least_time_for_cluster = 6000;
  if (least > least_time_for_cluster && ceil_div(problem.m, best.rows) % 2 == 0) best.cluster = 2;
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
  const int columns = tuning.multiple("matmul.columns", tiling.columns, 16, 32, 256);
  if (unit == MatrixUnit::async_mma) {
    tiling.columns = columns;
    const int block_k = tiling.rows + columns <= 128 ? tiling.block_k : usual_block_k;
    tiling.block_k = tuning.size("matmul.depth", block_k, 64, 128);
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

/// Each group prefetches about what memory delivers to an SM in the gap between two launches.
int early_depth(const Tuning& tuning, const Spec& spec, const Problem& problem,
                const Tiling& tiling) {
  if (problem.matrices > 1 || spec.b.transposed) return 0;
  const int kib = tuning.multiple("matmul.early_kib", problem.m <= 128 ? 48 : 0, 1, 0, 1024);
  const int depth = kib * 1024 / size_of(spec.b.form.dtype) / tiling.columns;
  return depth - depth % usual_block_k;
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
  const bool stores_with_tma = crew.is_async() && problem.out_allows_tma && plan.split_count == 1;
  loop.out_buffers = stores_with_tma ? 2 : 0;
  const int stage_bytes =
      SharedTile::bytes(crew, {dtype, Side::left, tiling.rows + tiling.columns, tiling.block_k});
  loop.pipeline =
      PipelineSpec::of(target, crew, stage_bytes, TileWriter::bytes(crew, loop.out_buffers));
  loop.pipeline.cluster = tiling.cluster;

  if (loop.pipeline.boxes) loop.edge_rows = edge_rows(problem.m, tiling.rows);
  const bool reads_b_once = problem.m <= loop.cluster_rows();
  if (crew.is_async() && reads_b_once) loop.b_cache = CacheHint::streaming;
  if (loop.pipeline.boxes) loop.early_depth = early_depth(tuning, spec, problem, tiling);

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
