#include "ops/matmul/tiling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/arithmetic.h"

namespace lanewise::ops {
namespace {

int64_t tiles_of(const ProductFacts& facts, int rows, int columns) {
  return facts.matrices * ceil_div(facts.m, rows) * ceil_div(facts.n, columns);
}

/// Cycles that a tiling takes on Hopper, roughly. The rates are those of an H100.
double estimate(const Tiling& t, const ProductFacts& facts, int processors) {
  constexpr double products_per_cycle = 2048;  // Of one multiprocessor, like the next two.
  constexpr double fetched_bytes_per_cycle = 48;
  constexpr double stored_sums_per_cycle = 16;
  constexpr double cache_bytes_per_cycle = 3000;  // Of the whole card, like the next.
  constexpr double memory_bytes_per_cycle = 1700;
  constexpr double cycles_to_sum_parts = 3500;

  const int down = t.cluster_shares_a ? 1 : t.cluster;
  const int across = t.cluster / down;
  const int64_t jobs = tiles_of(facts, t.rows * down, t.columns * across) * t.cluster * t.splits;
  const auto busy = static_cast<double>(std::min<int64_t>(jobs, processors));
  const double rows = static_cast<double>(std::min<int64_t>(t.rows, facts.m));
  const double row_bytes = 2. * t.depth;
  const double step = std::max(
      {t.rows * t.columns * t.depth / products_per_cycle,
       t.rows / 64. * (64 + t.columns) * row_bytes / 128,  // Reads of shared memory.
       (rows + t.columns) * row_bytes / fetched_bytes_per_cycle,
       (rows / across + 1. * t.columns / down) * row_bytes * busy / cache_bytes_per_cycle});
  const auto steps = static_cast<double>(ceil_div(facts.k, t.depth * t.splits));
  const double job = steps * step + rows * t.columns / stored_sums_per_cycle;
  const double in_memory = 2. *
                           static_cast<double>(facts.matrices * (facts.m + facts.n) * facts.k) /
                           memory_bytes_per_cycle;
  const double part_bytes = 4. * static_cast<double>(facts.matrices * facts.m * facts.n * t.splits);
  const double in_tiles = static_cast<double>(ceil_div(jobs, processors)) * job;
  // The smaller of the two is hidden, but not wholly.
  return std::max(in_tiles, in_memory) + std::min(in_tiles, in_memory) / 8 +
         (t.splits > 1 ? cycles_to_sum_parts + 2 * part_bytes / cache_bytes_per_cycle : 0);
}

Tiling choose_for_async_unit(const Target& target, const ProductFacts& facts) {
  constexpr int depth = 64;
  constexpr std::array<std::array<int, 2>, 6> shapes{
      {{128, 256}, {128, 128}, {128, 64}, {64, 128}, {64, 64}, {64, 32}}};
  Tiling best;
  double least = INFINITY;
  for (const auto [rows, columns] : shapes) {
    const int64_t tiles = tiles_of(facts, rows, columns);
    const int64_t most_splits =
        std::clamp<int64_t>(std::min(target.processors / tiles, facts.k / depth / 4), 1, 32);
    for (const int64_t splits : {int64_t{1}, most_splits}) {
      for (const Tiling& tiling :
           {Tiling{rows, columns, depth, splits}, Tiling{rows, columns, depth, splits, 2, false},
            Tiling{rows, columns, depth, splits, 2, true}}) {
        // A cluster spares the cache, and so power, even where that is not what limits the speed.
        const double cycles =
            estimate(tiling, facts, target.processors) *
            (tiling.cluster > 1 && tiles > target.processors / 2 && facts.m > 64 ? 0.98 : 1);
        if (cycles < least) std::tie(least, best) = std::pair(cycles, tiling);
      }
    }
  }
  return best;
}

Tiling choose_for_subgroups(const Target& target, DType dtype, const ProductFacts& facts) {
  constexpr int row_bytes = 64;
  const bool fills_large = facts.m > 64 && tiles_of(facts, 128, 128) >= target.processors;
  const int side = fills_large && target.has_async_copy ? 128 : 64;
  const int depth = (side == 64 && target.has_async_copy ? 2 : 1) * row_bytes / size_of(dtype);
  const int64_t room = int64_t{2} * target.processors / tiles_of(facts, side, side);
  return {side, side, depth, std::clamp<int64_t>(std::min(room, facts.k / depth / 8), 1, 32)};
}

/// The sums and both tiles stay in a core's second cache. Each tile is packed once for each job, so
/// the larger they are, the less that costs.
Tiling choose_for_wide_unit(const Target& target, const ProductFacts& facts) {
  constexpr Tiling large{240, 256, 128};
  if (facts.m <= 24) return {24, 64, 128};
  return tiles_of(facts, large.rows, large.columns) >= int64_t{2} * target.processors
             ? large
             : Tiling{96, 64, 128};
}

}  // namespace

Tiling choose_tiling(const Target& target, MatrixUnit unit, DType dtype,
                     const ProductFacts& facts) {
  if (unit == MatrixUnit::async_mma) return choose_for_async_unit(target, facts);
  return unit == MatrixUnit::wide_fma ? choose_for_wide_unit(target, facts)
                                      : choose_for_subgroups(target, dtype, facts);
}

}  // namespace lanewise::ops
