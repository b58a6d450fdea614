// Divides attention's work among groups.

#include "ops/attention/plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/attention/kernels.h"

namespace lanewise::ops {
namespace {

/// A split or a share of fewer keys would not repay its merge.
constexpr int64_t least_part_keys = 256;
/// With TMA, one group can read three times its share of the bandwidth, and takes 13 us for these
/// keys. Up to there, neither idle processors nor uneven lengths cost as much as a merge.
constexpr int64_t short_keys = 2048;

int64_t resident_groups(const AttentionSpec& spec, const Target& target) {
  return int64_t{target.processors} *
         (target.simt ? std::clamp(target.max_shared_bytes / shared_bytes_of(spec), 1, 4) : 1);
}

/// A bound on the keys that one query block visits, from the start of its first tile or segment.
int64_t most_keys_of_block(const AttentionSpec& spec, const AttentionProblem& problem) {
  const bool has_window = spec.form.masks.has_window;
  const bool may_start_anywhere = spec.aligns_tiles() && (has_window || spec.form.kv.ring);
  const int64_t queries = ceil_div(std::min<int64_t>(problem.rows, spec.rows), spec.form.gqa_group);
  const int64_t spread = problem.rows == spec.form.gqa_group ? 0 : queries;
  return problem.keys + (has_window ? spread : 0) +
         (may_start_anywhere ? spec.split_grain() - 1 : 0);
}

/// Lays the query blocks out in a grid, or as a ragged list if much of the grid would be empty.
void choose_grid(AttentionPlan& plan, const Tuning& tuning, const AttentionProblem& problem) {
  AttentionSpec& spec = plan.spec;
  const int64_t ranks = problem.packed_rows / spec.rows;
  const bool is_shorter =
      5 * (problem.pairs + ranks * problem.kv_heads) < 4 * problem.pairs * plan.blocks;
  const bool is_ragged = spec.form.varlen_queries && problem.packed_rows < INT32_MAX - spec.rows &&
                         tuning.get("attention.ragged", is_shorter) != 0;
  const int64_t pairs = is_ragged ? problem.kv_heads : problem.pairs;
  constexpr int64_t cached_bytes = 8 << 20;  // The K and V of one section.
  const int64_t pair_bytes = std::max<int64_t>(problem.keys, 1) *
                             (problem.head_size + problem.value_size) * size_of(spec.form.q.dtype);
  const int64_t most = std::max<int64_t>(cached_bytes / pair_bytes, 1);
  spec.schedule = is_ragged ? BlockSchedule::ragged : BlockSchedule::grid;
  plan.section = ceil_div(pairs, ceil_div(pairs, most));
  plan.scheduled_blocks = is_ragged ? ranks : plan.blocks;
  plan.groups =
      round_up(pairs, plan.section) * plan.scheduled_blocks + (is_ragged ? problem.pairs : 0);
}

/// The query blocks that have rows. With varlen it is a guess that errs low, since too many splits
/// cost less than too few.
int64_t busy_blocks(const AttentionPlan& plan, const AttentionProblem& problem) {
  if (!plan.spec.form.varlen_queries) return problem.pairs * plan.blocks;
  const int64_t most_rows = std::clamp<int64_t>(problem.rows, 1, plan.spec.rows);
  const int64_t full = ceil_div(problem.packed_rows, most_rows) * problem.kv_heads;
  return std::min(std::max(full, ceil_div(problem.pairs, 2)), problem.pairs * plan.blocks);
}

/// Whether the sequences of a decoding batch may differ so much in length that the longest would
/// run on long after the others, if each were split only enough to fill the device once.
bool may_be_uneven(const AttentionPlan& plan, const Target& target,
                   const AttentionProblem& problem) {
  if (!plan.spec.form.kv.has_lengths || plan.blocks > 1) return false;
  const int64_t at_once = resident_groups(plan.spec, target);
  if (!plan.spec.pipeline.boxes) return problem.pairs * 8 > at_once;
  const int64_t splits = std::max<int64_t>(at_once / problem.pairs, 1);
  // After many waves, a tail is a smaller part of the time.
  const int64_t tolerated = short_keys * (problem.pairs < 6 * at_once ? 1 : 2);
  return problem.pairs > problem.kv_heads && problem.keys / splits > tolerated;
}

/// Chooses the split-KV factor, so that the groups fill the device. An uneven batch gets several
/// waves of groups of one size, which balances the load.
void choose_splits(AttentionPlan& plan, const Tuning& tuning, const AttentionProblem& problem) {
  constexpr int64_t most_scratch = 16 << 20;  // In elements.
  constexpr int64_t most_splits = 128;
  constexpr int64_t longest_uneven_split = 8192;
  AttentionSpec& spec = plan.spec;
  const bool is_uneven = may_be_uneven(plan, tuning.target(), problem);
  const int64_t at_once = resident_groups(spec, tuning.target());
  const int64_t busy = busy_blocks(plan, problem);
  const int64_t room = is_uneven ? std::max(8 * at_once / busy, problem.keys / longest_uneven_split)
                                 : at_once / busy;
  const bool is_brief =
      spec.pipeline.boxes && plan.blocks == 1 && problem.keys <= short_keys && room < 3;
  const int64_t most_partials = most_scratch / std::max<int64_t>(problem.results, 1);
  const int64_t wanted =
      tuning.get("attention.splits",
                 is_brief ? 1 : std::min({room, problem.keys / least_part_keys, most_partials}));
  const int64_t seen = most_keys_of_block(spec, problem);
  const int grain = spec.split_grain();
  const auto cut_into = [&](int64_t split_count) {
    plan.split_keys = round_up(ceil_div(std::max<int64_t>(seen, 1), split_count), grain);
    plan.split_count = std::max<int64_t>(ceil_div(seen, plan.split_keys), 1);
    plan.partials = plan.split_count * (spec.has_segments() ? plan.split_keys / grain : 1);
  };
  cut_into(std::clamp<int64_t>(wanted, 1, most_splits));
  if (spec.has_segments() && plan.partials > most_partials) cut_into(1);
  plan.least_split_keys =
      is_uneven && !spec.is_wide() && problem.pairs > problem.kv_heads ? plan.split_keys : grain;
  spec.split_kv = plan.split_count > 1;
  if (spec.split_kv) spec.form.output = {};
}

/// Gives a batch of decoding sequences to persistent groups, if that is possible and pays.
bool choose_shares(AttentionPlan& plan, const Tuning& tuning, const AttentionProblem& problem) {
  AttentionSpec& spec = plan.spec;
  // All the groups should be resident, and WGMMA's registers allow few of them.
  const int64_t most = spec.pipeline.boxes ? 1 : spec.pipeline.crew.is_async() ? 2 : 4;
  const int64_t at_once =
      std::min(resident_groups(spec, tuning.target()), most * tuning.target().processors);
  const int64_t keys = std::max<int64_t>(most_keys_of_block(spec, problem), 1);
  const int64_t tiles = problem.pairs * ceil_div(keys, spec.keys);
  if (plan.blocks > 1 || !spec.form.kv.has_lengths || spec.has_segments() || spec.lists_tiles ||
      keys >= INT32_MAX / 2 || tiles >= INT32_MAX / 4)
    return false;
  const bool pays = tuning.target().has_async_copy && problem.pairs > problem.kv_heads &&
                    keys > least_part_keys && may_be_uneven(plan, tuning.target(), problem) &&
                    tuning.get("attention.splits", 0) == 0;
  const int64_t usual = std::min(at_once, ceil_div(tiles * spec.keys, least_part_keys));
  const int64_t groups = tuning.get("attention.shares", pays ? usual : 0);
  if (groups < 1) return false;
  spec.schedule = BlockSchedule::shares;
  plan.groups = groups;
  plan.split_keys = keys;
  plan.least_split_keys = std::min(least_part_keys, ceil_div(tiles, groups) * spec.keys);
  plan.partials = 2 * groups;
  return true;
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
  AttentionPlan plan{choose_attention_tiles(tuning, form, problem)};
  AttentionSpec& spec = plan.spec;
  plan.blocks = ceil_div(problem.rows, spec.rows);
  spec.lists_tiles = should_list_tiles(spec, tuning, problem);
  if (!choose_shares(plan, tuning, problem)) {
    choose_grid(plan, tuning, problem);
    choose_splits(plan, tuning, problem);
  }
  if (spec.pipeline.boxes && plan.blocks == 1) spec.cache = CacheHint::streaming;
  const bool leaves_room = 2 * plan.groups * plan.split_count <= tuning.target().processors;
  spec.triggers_pdl_early =
      tuning.get("attention.makes_way",
                 spec.schedule == BlockSchedule::shares || (leaves_room && plan.blocks == 1)) != 0;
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
      {"attention_merge_pieces", "the merge of the sequences that attention's groups have shared",
       dtypes,
       [](DType dtype, const Target& /*target*/) { return merge_pieces_kernel({{{dtype}}}); }});
  registry.add(
      {"attention_merge_segments", "the merge of attention's partials on a CPU, segment by segment",
       dtypes,
       [](DType dtype, const Target& /*target*/) { return merge_segments_kernel({{{dtype}}}); }});
}

}  // namespace lanewise::ops
