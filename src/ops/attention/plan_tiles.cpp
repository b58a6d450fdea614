// Chooses the attention kernel's matrix unit, tile sizes and pipeline.

#include <algorithm>
#include <optional>

#include "base/arithmetic.h"
#include "ops/attention/kernels.h"
#include "ops/attention/plan.h"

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

/// Segments cannot move their last tile back, so TMA would load the slots beyond the length.
bool loads_with_tma(const AttentionSpec& spec, const AttentionProblem& problem, int keys) {
  const KvForm& kv = spec.form.kv;
  return problem.kv_allows_tma && kv.has_whole_tiles(keys) &&
         (!spec.has_segments() || !kv.has_lengths || problem.has_finite_padding);
}

/// 0 for no segments. With shorter ones, merging them would slow prefill. With longer ones,
/// decoding at a short context would keep fewer processors busy.
int segment_keys_for(const Tuning& tuning, MatrixUnit unit) {
  const bool is_wide = unit == MatrixUnit::wide_fma;
  if (!is_wide && tuning.get("reproducible", 0) == 0) return 0;
  return tuning.size("attention.segment", is_wide ? 256 : 512, 128, 4096);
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

/// Block N for WGMMA. With segments it must not depend on the rows, or on how the cache is stored.
int wgmma_keys(const AttentionSpec& spec, const AttentionProblem& problem) {
  if (spec.columns > 128 || loads_per_score(spec.form)) return 64;
  if (spec.has_segments() || loads_with_tma(spec, problem, 128)) return 128;
  return spec.rows == 64 || loads_with_tma(spec, problem, 64) ? 64 : 128;
}

/// The preferred tile sizes for a matrix unit, whether or not they fit in shared memory.
void choose_tiles(AttentionSpec& spec, const Tuning& tuning, MatrixUnit unit,
                  const AttentionProblem& problem) {
  const bool is_async = unit == MatrixUnit::async_mma;
  const bool is_small = spec.padded_head_size <= 128;
  // Segments take a second accumulator, which leaves a GPU fewer registers for the rest.
  const bool is_roomy = unit == MatrixUnit::wide_fma || (is_async && !spec.has_segments());
  spec.columns = value_columns(problem.value_size, is_roomy ? 256 : 128);
  if (unit == MatrixUnit::wide_fma) {
    spec.rows = cpu_rows(tuning.target(), problem);
    spec.keys = 64;
  } else if (is_async) {
    spec.rows = problem.rows > 64 ? 128 : 64;
    spec.keys = wgmma_keys(spec, problem);
    spec.q_in_registers = spec.rows == 64 && is_small && is_roomy;
  } else {
    spec.rows = problem.rows <= band_rows ? band_rows : 64;
    spec.keys = unit == MatrixUnit::fma ? 16 : spec.has_segments() ? 32 : std::max(spec.rows, 32);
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
  const bool boxes = usual.boxes && loads_with_tma(spec, problem, spec.keys);
  // Small groups without TMA hide latency by occupancy, so they take fewer stages, and several fit
  // on an SM.
  const int stages = boxes || spec.rows > 64 ? 3 : 2;
  spec.pipeline = {usual.crew, std::min(usual.stages, stages), boxes};
}

}  // namespace

AttentionSpec choose_attention_tiles(const Tuning& tuning, const AttentionForm& form,
                                     const AttentionProblem& problem) {
  const bool may_be_async = tuning.get("attention.rows", 64) > band_rows;
  const MatrixUnit unit = tuning.matrix_unit(form.q.dtype, may_be_async);
  const auto fitted = [&](const AttentionProblem& given, std::optional<int> keys) {
    AttentionSpec spec{.form = form,
                       .padded_head_size = static_cast<int>(round_up(given.head_size, 16)),
                       .segment_keys = segment_keys_for(tuning, unit)};
    choose_tiles(spec, tuning, unit, given);
    spec.keys = keys.value_or(spec.keys);
    fit_in_shared_memory(spec, tuning.target());
    return spec;
  };
  AttentionSpec spec = fitted(problem, std::nullopt);
  if (spec.has_segments()) {
    // Block N decides the order of the sums, so every call takes the one that fits a prefill.
    AttentionProblem prefill = problem;
    prefill.rows = 1 << 10;
    spec = fitted(problem, fitted(prefill, std::nullopt).keys);
  }
  choose_pipeline(spec, tuning, problem);
  return spec;
}

int shared_bytes_of(const AttentionSpec& spec) {
  return spec.pipeline.stages * stage_bytes(spec) + query_bytes(spec);
}

}  // namespace lanewise::ops
