// Gives each group a query block. With a causal mask, the last blocks of a sequence see the most
// keys, so they start first.

#include "ops/attention/schedule.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

struct GridCell {
  Val pair;
  Val rank;  ///< How many of the pair's blocks start earlier.
};

/// Numbers the blocks of (sequence, KV head) pairs. The pairs are taken `section` at a time, which
/// is few enough for their K and V to stay in the L2 cache.
GridCell cell_numbered(const Val& number, const Val& blocks, const Val& section) {
  const Val round = number / section;
  return {round / blocks * section + number - round * section, round % blocks};
}

/// The last sequence for which `first_rank_of` is at most `rank`, by binary search.
Val find_sequence(const Val& rank, const Val& sequences,
                  const std::function<Val(const Val&)>& first_rank_of) {
  Var low = Val(0);
  Var high = sequences;
  loop_while([&] { return high - low > 1; },
             [&] {
               const Val middle = low + ((high - low) >> 1);
               const Val is_reached = first_rank_of(middle) <= rank;
               low = select(is_reached, middle, low);
               high = select(is_reached, high, middle);
             });
  return low;
}

/// The first groups take the last block of each sequence, so that a few queries with a long context
/// do not start late. The other blocks get their ranks from the offsets of the queries, which are a
/// prefix sum already. With blocks of 32 queries:
///
///     queries    0..100   100..110   110..190
///     blocks     4        1          3
///     ranks      0 1 2    none       3 4
///
/// At most one rank of a sequence is left without a block.
QueryBlock::Place ragged_place(const AttentionSpec& spec, const AttentionInputs& inputs,
                               const Val& blocks, const Val& section, const Val& sequences) {
  const auto first_row_of = [&](const Val& sequence) {
    return inputs.query_rows.start_of(sequence) * spec.form.gqa_group;
  };
  const auto first_rank_of = [&](const Val& sequence) {
    return first_row_of(sequence) / spec.rows;
  };
  const Val kv_heads = inputs.kv_heads();
  const Val number = group_id() - sequences * kv_heads;
  Var sequence = group_id() / kv_heads;
  Var kv_head = group_id() % kv_heads;
  Var from_end = Val(1);
  when(number >= 0, [&] {
    const GridCell cell = cell_numbered(number, blocks, section);
    sequence = find_sequence(cell.rank, sequences, first_rank_of);
    kv_head = min(cell.pair, kv_heads - 1);
    const Val own_rank = cell.rank - first_rank_of(sequence);
    from_end = select((own_rank >= 0) & (cell.pair < kv_heads), own_rank + 2, INT32_MAX);
  });
  const Val rows = max(first_row_of(sequence + 1) - first_row_of(sequence), 0);
  return {sequence, kv_head, ceil_div(rows, spec.rows) - from_end};
}

}  // namespace

QueryBlock::Place place_of_group(Kernel& k, const AttentionSpec& spec,
                                 const AttentionInputs& inputs) {
  const Val blocks = k.scalar("blocks", i32);
  const Val section = k.scalar("section", i32);
  const Val sequences = k.scalar("sequences", i32);
  if (k.variant("ragged", spec.schedule == BlockSchedule::ragged))
    return ragged_place(spec, inputs, blocks, section, sequences);
  const GridCell cell = cell_numbered(group_id(), blocks, section);
  const Val sequence = cell.pair / inputs.kv_heads();
  return {min(sequence, sequences - 1), cell.pair % inputs.kv_heads(),
          select(sequence < sequences, blocks - 1 - cell.rank, -1)};
}

}  // namespace lanewise::ops
