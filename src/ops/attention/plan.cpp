#include "ops/attention/plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/attention/kernels.h"

namespace lanewise::ops {
namespace {

constexpr int band_rows = 16;

int stage_bytes(const AttentionSpec& spec) {
  return SharedTile::bytes(spec.pipeline.crew, {spec.form.q.dtype, Side::right, spec.keys,
                                                spec.padded_head_size + spec.columns});
}

int query_bytes(const AttentionSpec& spec) {
  return spec.q_in_registers
             ? 0
             : SharedTile::bytes(spec.pipeline.crew,
                                 {spec.form.q.dtype, Side::left, spec.rows, spec.padded_head_size});
}

bool loads_with_tma(const AttentionForm& form, const AttentionProblem& problem) {
  return problem.kv_allows_tma && form.kv.is_dense();
}

/// Whether a thread loads something for each of its scores, for which it needs spare registers.
bool loads_per_score(const AttentionForm& form) {
  return form.masks.tensor || form.scores.bias || form.scores.mod.loads_per_key();
}

/// Cuts the value size into equal slices of at most `most` columns. Each slice recomputes the
/// scores.
int value_columns(int value_size, int most) {
  return static_cast<int>(round_up(ceil_div(value_size, ceil_div(value_size, most)), 16));
}

/// Block M on a CPU. Each KV tile is repacked for each query block, so blocks are tall, provided
/// that every core still gets several.
int cpu_rows(const Target& target, const AttentionProblem& problem) {
  if (problem.rows <= 8) return problem.rows <= 4 ? 4 : 8;
  return problem.pairs * (problem.rows / 96) >= int64_t{4} * target.processors ? 96 : 48;
}

/// The preferred tile sizes for a matrix unit, whether or not they fit in shared memory.
void choose_tiles(AttentionSpec& spec, const Tuning& tuning, MatrixUnit unit,
                  const AttentionProblem& problem) {
  const bool is_async = unit == MatrixUnit::async_mma;
  const bool is_small = spec.padded_head_size <= 128;
  spec.columns =
      value_columns(problem.value_size, is_async || unit == MatrixUnit::wide_fma ? 256 : 128);
  if (unit == MatrixUnit::wide_fma) {
    spec.rows = cpu_rows(tuning.target(), problem);
    spec.keys = 64;
  } else if (is_async) {
    spec.rows = problem.rows > 64 ? 128 : 64;
    const bool is_large = spec.rows == 128 || loads_with_tma(spec.form, problem);
    spec.keys = is_large && spec.columns <= 128 && !loads_per_score(spec.form) ? 128 : 64;
    spec.q_in_registers = spec.rows == 64 && is_small;
  } else {
    spec.rows = problem.rows <= band_rows ? band_rows : 64;
    spec.keys = unit == MatrixUnit::fma ? 16 : std::max(spec.rows, 32);
    spec.q_in_registers = unit == MatrixUnit::mma && (is_small || !tuning.target().has_async_copy);
  }
  spec.rows = std::max(tuning.size("attention.rows", spec.rows, band_rows, 128), is_async ? 64 : 1);
  spec.keys = tuning.size("attention.keys", spec.keys, 16, 128);
  spec.pipeline.crew = {unit, unit == MatrixUnit::wide_fma ? 1 : spec.rows / band_rows};
}

/// Shrinks the tiles until enough pipeline stages fit: first block N, then block M, then block N
/// again. As a last resort, Q moves to registers.
void fit_in_shared_memory(AttentionSpec& spec, const Target& target) {
  Crew& crew = spec.pipeline.crew;
  const int stages = target.has_async_copy && !crew.is_wide() ? 2 : 1;
  const int room = target.max_shared_bytes - (crew.is_async() ? 1024 : 0);
  const auto fits = [&] { return stages * stage_bytes(spec) + query_bytes(spec) <= room; };
  const int least_keys =
      target.matrix_atom == MatrixAtom::m16n8 && crew.unit >= MatrixUnit::mma ? 16 : 8;
  while (!fits() && spec.keys > 32) spec.keys /= 2;
  while (!fits() && !spec.q_in_registers && crew.down > (crew.is_async() ? 4 : 1)) {
    crew.down /= 2;
    spec.rows /= 2;
  }
  while (!fits() && spec.keys > least_keys) spec.keys /= 2;
  if (!fits()) spec.q_in_registers = true;
}

void choose_pipeline(AttentionSpec& spec, const Tuning& tuning, const AttentionProblem& problem) {
  const PipelineSpec usual =
      PipelineSpec::of(tuning.target(), spec.pipeline.crew, stage_bytes(spec), query_bytes(spec));
  const bool boxes = usual.boxes && loads_with_tma(spec.form, problem);
  // Small groups without TMA hide latency by occupancy, so they take fewer stages, and several fit
  // on an SM.
  const int stages = boxes || spec.rows > 64 ? 3 : 2;
  spec.pipeline = {usual.crew, std::min(usual.stages, stages), boxes};
}

/// A bound on the keys that one query block visits. With segments, they count from the start of the
/// first segment.
int64_t most_keys_of_block(const AttentionSpec& spec, const AttentionProblem& problem) {
  const bool has_window = spec.form.masks.has_window;
  const bool may_start_anywhere = spec.has_segments() && (has_window || spec.form.kv.ring);
  return problem.keys + (has_window ? spec.rows : 0) +
         (may_start_anywhere ? spec.segment_keys() - 1 : 0);
}

/// Chooses the split-KV factor, so that the groups fill the device. Lengths that only the device
/// knows may be uneven, so those get several waves of shorter groups, which balances the load.
void choose_splits(AttentionPlan& plan, const Tuning& tuning, const AttentionProblem& problem) {
  constexpr int64_t least_keys = 256;
  constexpr int64_t most_scratch = 16 << 20;  // In elements.
  constexpr int64_t most_splits = 128;
  const Target& target = tuning.target();
  const AttentionSpec& spec = plan.spec;
  const int bytes = spec.pipeline.stages * stage_bytes(spec) + query_bytes(spec);
  const int at_once =
      target.processors * (target.simt ? std::clamp(target.max_shared_bytes / bytes, 1, 4) : 1);
  const bool is_uneven =
      spec.form.kv.has_lengths && plan.blocks == 1 && problem.pairs * 8 > at_once;
  const int64_t room = (is_uneven ? 8 : 1) * int64_t{at_once} / (problem.pairs * plan.blocks);
  const int64_t most_partials = most_scratch / std::max<int64_t>(problem.results, 1);
  const int64_t wanted =
      tuning.get("attention.splits", std::min({room, problem.keys / least_keys, most_partials}));
  const int64_t seen = most_keys_of_block(spec, problem);
  const int grain = spec.has_segments() ? spec.segment_keys() : spec.keys;
  const auto cut_into = [&](int64_t split_count) {
    plan.split_keys = round_up(ceil_div(std::max<int64_t>(seen, 1), split_count), grain);
    plan.split_count = std::max<int64_t>(ceil_div(seen, plan.split_keys), 1);
    plan.partials = plan.split_count * (spec.has_segments() ? plan.split_keys / grain : 1);
  };
  cut_into(std::clamp<int64_t>(wanted, 1, most_splits));
  if (spec.has_segments() && plan.partials > most_partials) cut_into(1);
}

/// Whether to list the tiles in a first launch. That is wasted on a single tile. A mask tensor may
/// hide no tile at all, so it gets the launch only where that is a small part of the time.
bool should_list_tiles(const AttentionSpec& spec, const Tuning& tuning,
                       const AttentionProblem& problem) {
  constexpr int64_t least_keys = 1024;
  const MaskForm& masks = spec.form.masks;
  const bool pays = masks.mod.program ? problem.keys > spec.keys
                                      : problem.keys >= least_keys && problem.rows > 64;
  return (masks.mod.program || masks.tensor) && tuning.get("attention.lists_tiles", pays) != 0;
}

}  // namespace

AttentionPlan plan_attention(const Tuning& tuning, const AttentionForm& form,
                             const AttentionProblem& problem) {
  const bool may_be_async = tuning.get("attention.rows", 64) > band_rows;
  AttentionPlan plan{
      {.form = form, .padded_head_size = static_cast<int>(round_up(problem.head_size, 16))}};
  AttentionSpec& spec = plan.spec;
  choose_tiles(spec, tuning, tuning.matrix_unit(form.q.dtype, may_be_async), problem);
  fit_in_shared_memory(spec, tuning.target());
  choose_pipeline(spec, tuning, problem);

  plan.blocks = ceil_div(problem.rows, spec.rows);
  constexpr int64_t cached_bytes = 8 << 20;  // The K and V of one section.
  const int64_t pair_bytes = std::max<int64_t>(problem.keys, 1) *
                             (problem.head_size + problem.value_size) * size_of(form.q.dtype);
  const int64_t most = std::max<int64_t>(cached_bytes / pair_bytes, 1);
  plan.section = ceil_div(problem.pairs, ceil_div(problem.pairs, most));
  choose_splits(plan, tuning, problem);
  spec.split_kv = plan.split_count > 1;
  if (spec.split_kv) spec.form.output = {};
  spec.lists_tiles = should_list_tiles(spec, tuning, problem);
  if (spec.pipeline.boxes && plan.blocks == 1) spec.cache = CacheHint::streaming;
  const bool leaves_room =
      2 * problem.pairs * plan.blocks * plan.split_count <= tuning.target().processors;
  spec.triggers_pdl_early = tuning.get("attention.makes_way", leaves_room && plan.blocks == 1) != 0;
  return plan;
}

void register_attention_kernels(Registry& registry) {
  const std::vector<DType> dtypes{f32, f16, bf16};
  registry.add({"attention", "causal attention with heads of 128, four per KV head", dtypes,
                [](DType dtype, const Target& target) {
                  const ViewForm view{dtype};
                  const AttentionForm form{.q = view,
                                           .kv = {view, view},
                                           .masks = {.causal = true},
                                           .output = {view},
                                           .gqa_group = 4};
                  return attention_kernel(
                      plan_attention(Tuning(target), form, {8, 32768, 8192, 128, 128}).spec);
                }});
  registry.add(
      {"attention_merge_splits", "the merge of attention's split-KV partials", dtypes,
       [](DType dtype, const Target& /*target*/) { return merge_splits_kernel({{{dtype}}}); }});
  registry.add(
      {"attention_merge_segments", "the merge of attention's partials on a CPU, segment by segment",
       dtypes,
       [](DType dtype, const Target& /*target*/) { return merge_segments_kernel({{{dtype}}}); }});
}

}  // namespace lanewise::ops
