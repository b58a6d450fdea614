// Chooses the main loop of a dense product, and plans those that serve few rows.

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/gemm/plan.h"

namespace lanewise::ops::gemm {
namespace {

bool is_row_major(const Spec& spec) { return !spec.a.transposed && !spec.b.transposed; }

bool takes_skinny_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  constexpr int most_rows = 64;
  const DType dtype = spec.a.form.dtype;
  const bool is_possible = tuning.target().matrix_atom == MatrixAtom::m16n8 &&
                           tuning.matrix_unit(dtype, false) == MatrixUnit::mma &&
                           spec.a.form.is_aligned && spec.b.form.is_aligned && is_row_major(spec) &&
                           problem.k % 8 == 0 && problem.m <= most_rows;
  // It cannot split K between groups, which a long and narrow product needs.
  const bool is_narrow = problem.matrices * problem.n < 1024 && problem.k > 8192;
  const bool pays = problem.m > 1 && problem.m <= 32 && !is_narrow;
  const bool is_free = tuning.get("matvec", -1) == -1;
  return is_possible && tuning.get("matmul.skinny", pays && is_free) != 0;
}

std::optional<Plan> plan_few_rows(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  constexpr int most_gemv_rows = 8;
  if (problem.is_reproducible) return std::nullopt;
  if (takes_skinny_gemm(tuning, spec, problem)) return plan_skinny_gemm(tuning, spec, problem);
  const bool is_ordered = problem.is_batch_invariant &&
                          tuning.matrix_unit(spec.a.form.dtype, false) == MatrixUnit::wide_fma;
  if (problem.m > most_gemv_rows || !is_row_major(spec) ||
      tuning.get("matvec", is_ordered || problem.m <= 4) == 0)
    return std::nullopt;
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
  tile.strips = tuning.size("matmul.strips", tile.blocks > 1 ? 2 : 1, 1, 4);
  loop.loads = tuning.size("matvec.loads", tile.blocks > 2 ? 2 : 4, 1, 8);
  const int64_t steps = ceil_div(problem.k, loop.loads * SkinnyGemm::load_depth);
  const auto subgroups = static_cast<int>(std::clamp<int64_t>(ceil_power_of_two(steps), 1, 8));
  tile.subgroups =
      tuning.size("matvec.threads", subgroups * subgroup_size, 32, 1024) / subgroup_size;
  // The weighed x is rounded before it is normalized, when it could overflow an f16.
  return {.loop = loop,
          .shape = {problem.matrices * ceil_div(problem.n, tile.columns())},
          .can_fuse_norm = spec.a.form.dtype == bf16 && tuning.get("x.norm", 1) != 0};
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
