#include <algorithm>

#include "base/arithmetic.h"
#include "ops/gemm/int8_activations.h"
#include "ops/gemm/plan.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops::gemm {
namespace {

/// The largest M of the SIMT quantized GEMV.
constexpr int most_gemv_tokens = 8;
/// The int8 MMA path's limit on M times the scales per 32 weights. Above it, rescaling the
/// accumulators costs more than dequantizing the weights.
constexpr int most_int8_rescales = 32;
/// WGMMA makes the dequantizing GEMM faster, so it takes over sooner.
constexpr int most_int8_tokens_beside_wgmma = 24;

int scales_per_unit(const Spec& spec) {
  return spec.format.value().coding().group < unit_size ? 2 : 1;
}

bool can_quantize_x(const Spec& spec, const Problem& problem) {
  return problem.may_quantize_a && has_integer_levels(spec.format.value().coding());
}

/// The average number of rows that one weight matrix multiplies.
int64_t usual_tokens(Rows kind, const Problem& problem) {
  return kind == Rows::moe_indexed ? 1 : ceil_div(problem.m, problem.matrices);
}

int64_t matrices_along_y(const Spec& spec, const Problem& problem) {
  return spec.rows == Rows::moe_indexed ? problem.m : problem.matrices;
}

/// The grid's z, such that a group gets about `span` tokens. Expert loads are uneven, so a grouped
/// GEMM allows for twice the average.
int64_t token_shares(const Target& target, Rows kind, const Problem& problem, int64_t span) {
  const int64_t tokens = usual_tokens(kind, problem) * (kind == Rows::moe_grouped ? 2 : 1);
  return std::min(ceil_div(std::min(tokens, problem.m), span), target.max_groups[2]);
}

/// The CPU form. The tile is sized so that the accumulators and one unit's codes fill the SIMD
/// registers.
void plan_single_thread(const Tuning& tuning, const Spec& spec, const Problem& problem,
                        QuantGemv& loop, Plan& plan) {
  constexpr int64_t cached_tokens = 64;  // Their activations fit in a core's L2 cache.
  const int vector = std::min(tuning.target().vector_bytes / size_of(f32), strip_rows);
  loop.tokens = std::min(loop.tokens, vector == strip_rows ? 8 : 4);
  loop.width = loop.tokens == 1 ? strip_rows : vector;
  // The hardware prefetcher stops at each page boundary, and a single stream does not saturate a
  // core's memory bandwidth. With many tokens, the prefetches would cost more than they save.
  const bool is_memory_bound = usual_tokens(spec.rows, problem) <= cached_tokens;
  loop.strips_ahead =
      tuning.get("linear.strips_ahead", loop.tokens == 1 ? 2 : (is_memory_bound ? 1 : 0));
  plan.shape.groups.groups[2] = token_shares(tuning.target(), spec.rows, problem, cached_tokens);
  // Convert x to f32 once, since otherwise every strip would convert it again.
  if (spec.a.form.dtype != f32) plan.staging = Staging::f32_copy;
}

void plan_simt(const Tuning& tuning, const Spec& spec, const Problem& problem, QuantGemv& loop,
               Plan& plan) {
  constexpr int64_t most_shared_bytes = 24 << 10;
  const int64_t units = problem.k / unit_size;
  const int bits = spec.format.value().coding().bits;
  loop.width = 4;
  // A thread per unit of K, so that fused quantization takes one pass.
  const int64_t threads = std::clamp<int64_t>(round_up(units, subgroup_size), 64, 512);
  loop.threads =
      tuning.multiple("linear.threads", static_cast<int>(threads), subgroup_size, 32, 1024);
  loop.in_flight =
      tuning.multiple("linear.in_flight", bits <= 8 && loop.threads <= 256 ? 2 : 1, 1, 1, 8);
  if (tuning.get("streaming", tuning.target().simt) != 0) loop.cache = CacheHint::streaming;
  const int64_t shared_bytes = loop.tokens * units * q8_unit_words * size_of(i32);
  if (loop.quantization == Quantization::none || shared_bytes > most_shared_bytes ||
      tuning.get("linear.rounds", loop.tokens == 1) == 0)
    return;
  loop.quantization = Quantization::fused;
  plan.can_fuse_norm = loop.tokens == 1;
  plan.shape.shared_bytes = static_cast<int>(shared_bytes);
}

/// The K of the largest step of the dequantizing GEMM, and of the largest block of any format.
constexpr int longest_step = 256;

DequantGemm choose_tile(const Tuning& tuning, MatrixUnit unit, const Spec& spec,
                        const Problem& problem) {
  const bool is_fast = unit >= MatrixUnit::mma && tuning.target().has_async_copy;
  const int most = unit == MatrixUnit::async_mma ? 256 : (is_fast ? 64 : 32);
  const int64_t usual = usual_tokens(spec.rows, problem);
  const int64_t tokens = std::clamp<int64_t>(ceil_power_of_two(usual), 16, most);
  const bool is_async = unit == MatrixUnit::async_mma;
  DequantGemm loop{is_async || tokens >= 64 ? 128 : 64, static_cast<int>(tokens),
                   is_fast ? 128 : 32};
  if (is_async && tokens <= 64) {
    // Dequantizing bounds it. Twice the subgroups take 1.7 times as long, and so can save a wave.
    const auto waves = [&](int rows) {
      return ceil_div(ceil_div(problem.n, rows), tuning.target().processors);
    };
    const bool has_registers = spec.format.value().coding().bits <= 8;
    if (spec.rows == Rows::all && has_registers && 17 * waves(256) < 10 * waves(128))
      loop.rows = 256;
  }
  loop.tokens = tuning.multiple("linear.tokens", loop.tokens, 16, 16, most);
  loop.rows = tuning.size("linear.rows", loop.rows, 64, 256);
  if (is_async && loop.tokens <= 64 && loop.rows <= 128) loop.block_k = longest_step;
  loop.block_k = tuning.size("linear.depth", loop.block_k, 32, longest_step);
  const bool has_long_blocks = spec.format.value().coding().block == longest_step;
  loop.step_k = is_fast && has_long_blocks ? longest_step : loop.block_k;
  return loop;
}

/// Split-K, with enough groups that each SM has several subgroups to hide latency with.
void split_k(const Tuning& tuning, const Problem& problem, const DequantGemm& loop, int64_t groups,
             Plan& plan) {
  const int processors = tuning.target().processors;
  if (problem.is_reproducible) {
    // The splits follow from the weights alone. They give a single row 8 subgroups for each SM.
    const int64_t room = int64_t{8} * processors / ceil_div(problem.n, strip_rows);
    const int64_t wanted = std::min(room, problem.k / longest_step / 4);
    plan.split(ceil_div(problem.k, longest_step), std::max(tuning.get("linear.splits", wanted), 1));
    plan.steps_per_split *= longest_step / loop.step_k;
    return;
  }
  const int64_t resident = loop.pipeline.crew.is_async() ? 1 : 4;
  const int least_depth = std::min(4 * loop.block_k, 512);
  const int64_t wanted = std::min(resident * processors / groups, problem.k / least_depth);
  plan.split(ceil_div(problem.k, loop.step_k), std::max(tuning.get("linear.splits", wanted), 1));
}

Plan plan_int8_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  Int8Gemm loop{{static_cast<int>(ceil_div(problem.m, block_tokens))}};
  SubgroupSplitK& tile = loop.tile;
  // Two strips per group halve the loads of x, but only pay if every SM still gets enough groups.
  const int processors = tuning.target().processors;
  const int rescales = tile.blocks * scales_per_unit(spec);
  const bool is_tall = problem.n > (tile.blocks == 1 ? 4 : 2) * strip_rows * int64_t{processors};
  tile.strips = tuning.size("linear.strips", is_tall ? 2 : 1, 1, 4);
  // With little arithmetic in a step, other subgroups cannot hide its loads.
  loop.prefetches = tile.strips == 1 || rescales == 1;
  loop.preloads_x = rescales <= 2;  // More would spill registers.
  // Occupancy is chosen so that all groups are resident in one wave, and a thread has the registers
  // for a whole K step.
  const int64_t groups = ceil_div(problem.n, tile.columns());
  const int64_t each = ceil_div(groups, processors);
  const int for_one_strip = tile.blocks > 1 ? 12 : (rescales == 1 && each > 2 ? 24 : 16);
  const int resident_subgroups = tile.strips == 1 ? for_one_strip : 16;
  const int64_t room = resident_subgroups / each;
  const auto subgroups = static_cast<int>(std::clamp<int64_t>(room, 2, 16));
  tile.subgroups =
      tuning.multiple("linear.threads", subgroups * subgroup_size, subgroup_size, 32, 512) /
      subgroup_size;
  loop.resident_groups = std::max(resident_subgroups / tile.subgroups, 1);
  if (tuning.get("streaming", 1) != 0) loop.cache = CacheHint::streaming;
  return {loop, {groups}, Staging::interleaved_int8};
}

bool allows_int8_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  const bool beats_wgmma =
      !tuning.target().has_async_units || problem.m <= most_int8_tokens_beside_wgmma;
  return spec.rows == Rows::all && tuning.target().matrix_atom == MatrixAtom::m16n8 &&
         can_quantize_x(spec, problem) && beats_wgmma &&
         problem.m * scales_per_unit(spec) <= most_int8_rescales &&
         tuning.get("matrix_units", 1) != 0 && tuning.get("linear.bytes", 1) != 0;
}

bool takes_quant_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  if (!tuning.simt() || spec.rows == Rows::moe_indexed) return true;
  const int usual_most = allows_int8_gemm(tuning, spec, problem) ? 2 : 4;
  return spec.rows == Rows::all && problem.m <= most_gemv_tokens &&
         tuning.get("matvec", problem.m <= usual_most) != 0;
}

}  // namespace

Rows choose_expert_rows(const Tuning& tuning, const Problem& problem) {
  const bool groups = tuning.get("experts.grouped", problem.m > problem.matrices) != 0;
  return groups || problem.m > tuning.target().max_groups[1] ? Rows::moe_grouped
                                                             : Rows::moe_indexed;
}

Plan plan_packed(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  if (problem.is_reproducible) return plan_dequant_gemm(tuning, spec, problem);
  if (takes_quant_gemv(tuning, spec, problem)) return plan_quant_gemv(tuning, spec, problem);
  if (allows_int8_gemm(tuning, spec, problem)) return plan_int8_gemm(tuning, spec, problem);
  return plan_dequant_gemm(tuning, spec, problem);
}

Plan plan_quant_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  Plan plan{.shape = {{ceil_div(problem.n, strip_rows), matrices_along_y(spec, problem)}}};
  QuantGemv loop;
  if (can_quantize_x(spec, problem)) loop.quantization = Quantization::separate;
  loop.tokens = static_cast<int>(
      std::min<int64_t>(ceil_power_of_two(usual_tokens(spec.rows, problem)), most_gemv_tokens));
  (tuning.simt() ? plan_simt : plan_single_thread)(tuning, spec, problem, loop, plan);
  if (loop.quantization == Quantization::separate) plan.staging = Staging::int8;
  plan.loop = loop;
  return plan;
}

Plan plan_dequant_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem) {
  const Target& target = tuning.target();
  // CPUs use the quantized GEMV for any M, so this kernel has no `wide_fma` form.
  const MatrixUnit unit =
      target.simt ? tuning.matrix_unit(spec.a.form.dtype, true) : MatrixUnit::fma;
  DequantGemm loop = choose_tile(tuning, unit, spec, problem);

  const Crew crew{unit, std::min(loop.rows / strip_rows, unit == MatrixUnit::async_mma ? 16 : 4)};
  loop.pipeline = PipelineSpec::of(
      target, crew,
      SharedTile::bytes(crew, {spec.a.form.dtype, Side::right, loop.tokens, loop.block_k}));
  loop.pipeline.stages = std::min(loop.pipeline.stages, tuning.get("linear.stages", 4));
  const bool is_gathered = spec.rows == Rows::moe_grouped && spec.a.rank == 2;
  loop.pipeline.boxes &= (problem.inputs_allow_tma || is_gathered) &&
                         spec.rows != Rows::moe_indexed && tuning.get("linear.boxes", 1) != 0;
  loop.steps_ahead = tuning.get("linear.ahead", target.has_async_copy ? 3 : 0);

  const int64_t across = ceil_div(problem.n, loop.rows);
  const int64_t shares = token_shares(target, spec.rows, problem, loop.tokens);
  Plan plan{loop};
  if (spec.rows == Rows::all) split_k(tuning, problem, loop, across * shares, plan);
  plan.shape = {{across, matrices_along_y(spec, problem) * plan.split_count, shares}};
  // Hopper's TMA cannot gather rows, so copy x into expert order first. The faster loads outweigh
  // the extra pass.
  if (spec.rows == Rows::moe_grouped && loop.pipeline.boxes) plan.staging = Staging::expert_order;
  return plan;
}

}  // namespace lanewise::ops::gemm
