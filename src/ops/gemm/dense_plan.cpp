// Chooses the main loop of a dense product, and plans those that serve few rows.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/gemm/plan.h"

namespace lanewise::ops::gemm {
namespace {

/// Whether the skinny GEMM is faster than the GEMV and the tiled GEMM. Where the latter has TMA, it
/// streams large weights a little faster, but it is slower to start and cannot fuse a norm.
bool skinny_gemm_pays(const Target& target, const Problem& problem) {
  const int64_t columns = problem.matrices * problem.n;
  // It cannot split K between groups, which a long and narrow product needs.
  if (columns < 1024 && problem.k > 8192) return false;
  if (problem.m <= 2) return problem.m == 2 && problem.has_norm;
  if (!target.has_async_units) return true;
  // Each group reads all of a, which with more rows takes a large part of the L2 cache's bandwidth.
  const bool saves_a_launch = problem.has_norm && problem.m <= block_tokens;
  if (problem.m > 4) return columns * problem.k <= (saves_a_launch ? 32 : 12) << 20;
  // Two groups of 16 columns fit an SM, and a second wave of them may leave most SMs idle.
  const bool is_one_wave = columns <= int64_t{32} * target.processors;
  return problem.has_norm || problem.matrices > 1 || is_one_wave || columns * problem.k <= 20 << 20;
}

bool takes_skinny_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  constexpr int most_rows = 2 * block_tokens;
  const bool is_possible = tuning.target().matrix_atom == MatrixAtom::m16n8 &&
                           tuning.matrix_unit(spec.a.form.dtype, false) == MatrixUnit::mma &&
                           spec.a.form.is_aligned && spec.b.form.is_aligned && problem.k % 8 == 0 &&
                           problem.m <= most_rows;
  const bool is_default =
      tuning.get("matvec", -1) < 0 && skinny_gemm_pays(tuning.target(), problem);
  return is_possible && tuning.get("matmul.skinny", is_default) != 0;
}

std::optional<Plan> plan_few_rows(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  if (problem.is_reproducible || spec.a.transposed || spec.b.transposed) return std::nullopt;
  if (takes_skinny_gemm(tuning, spec, problem)) return plan_skinny_gemm(tuning, spec, problem);
  const MatrixUnit unit = tuning.matrix_unit(spec.a.form.dtype, problem.inputs_allow_tma);
  const bool is_ordered = problem.is_batch_invariant && unit == MatrixUnit::wide_fma;
  // AVX-512 has the registers for 16 rows of accumulators.
  const int most_rows = is_ordered && tuning.target().vector_bytes == 64 ? 16 : 8;
  const bool pays = is_ordered || problem.m <= (unit == MatrixUnit::async_mma ? 2 : 4);
  if (problem.m > most_rows || tuning.get("matvec", pays) == 0) return std::nullopt;
  return (is_ordered ? plan_ordered_gemv : plan_gemv)(tuning, spec, problem);
}

}  // namespace

Plan plan_dense(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  const std::optional<Plan> plan = plan_few_rows(tuning, spec, problem);
  if (plan && plan->shape.groups.groups[0] <= tuning.target().max_groups[0]) return *plan;
  return plan_tiled_gemm(tuning, spec, problem);
}

Plan plan_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  const DType dtype = spec.a.form.dtype;
  Gemv loop{static_cast<int>(ceil_power_of_two(problem.m))};
  if (tuning.simt()) {
    loop.width = 16 / size_of(dtype);
    loop.loads = tuning.size("matvec.loads", 2, 1, 8);
    const int64_t busy = ceil_power_of_two(ceil_div(problem.k, int64_t{loop.width} * loop.loads));
    loop.threads = tuning.size("matvec.threads", busy >= 128 ? 128 : subgroup_size, 32, 1024);
    loop.columns = tuning.size("matvec.columns", 4, 2, longest_run);
  } else {
    loop.width = std::max(tuning.target().vector_bytes / size_of(f32), 16 / size_of(dtype));
    loop.loads = 4;
    loop.columns = std::max(8 / loop.rows, 2);
  }
  loop.has_whole_loads =
      spec.a.form.is_aligned && spec.b.form.is_aligned && problem.k % loop.width == 0;
  if (tuning.target().simt) loop.b_cache = CacheHint::streaming;
  return {.loop = loop,
          .shape = {problem.matrices * ceil_div(problem.n, loop.columns)},
          .can_fuse_norm = tuning.simt() && loop.rows == 1};
}

Plan plan_skinny_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  SkinnyGemm loop{{static_cast<int>(ceil_div(problem.m, block_tokens))}};
  SubgroupSplitK& tile = loop.tile;
  // Either way a group reads 2 KiB of each row at a time, and several groups fit an SM's registers.
  loop.loads = tuning.size("matvec.loads", 2 * tile.blocks, 1, 8);
  const int64_t steps = ceil_div(problem.k, loop.loads * SkinnyGemm::load_depth);
  const int64_t subgroups = std::clamp<int64_t>(ceil_power_of_two(steps), 1, 16 / tile.blocks);
  const int threads =
      tuning.size("matvec.threads", static_cast<int>(subgroups) * subgroup_size, 32, 512);
  tile.subgroups = threads / subgroup_size;
  loop.resident_groups = loop.loads <= 2 ? 2 : 1;
  // The weighed x is rounded before it is normalized, when it could overflow an f16.
  return {.loop = loop,
          .shape = {problem.matrices * ceil_div(problem.n, tile.columns())},
          .can_fuse_norm = spec.a.form.dtype == bf16};
}

Plan plan_ordered_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  OrderedGemv loop{static_cast<int>(ceil_power_of_two(problem.m)),
                   tuning.target().vector_bytes / size_of(f32), spec.b.form.dtype != f32};
  // With so few rows, one panel has too few independent FMA chains and too few loads in flight.
  const bool takes_two = loop.rows <= 2 && problem.n > loop.width;
  loop.panels = tuning.size("matvec.panels", takes_two ? 2 : 1, 1, 4);
  // The hardware prefetcher is slow to start on short rows, so prefetch those explicitly. Long rows
  // would overflow the L2 cache.
  constexpr int64_t most_prefetched_bytes = 128 << 10;
  loop.prefetches =
      loop.columns() * problem.k * size_of(spec.b.form.dtype) <= most_prefetched_bytes;
  loop.has_whole_steps = problem.k % loop.step() == 0;
  return {loop, {problem.matrices * ceil_div(problem.n, loop.columns())}};
}

}  // namespace lanewise::ops::gemm
