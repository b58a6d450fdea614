// FlashAttention (Dao and others, versions 1 to 3). A group takes a block of query rows, and keeps
// their scores in registers. For each KV tile it computes S = Q K^T, turns S into probabilities P
// with an online softmax, rescales the accumulator, and adds P V to it. With WGMMA, the tile layer
// runs the P V of one tile during the softmax of the next.
//
// All variants of attention enter through three parts. A `KvSource` says where a key lies,
// `Scoring` changes the scores, and `Masks` hide keys and decide which tiles are on the `TileList`.
//
// Launch: along x, a group per query block of each (sequence, KV head), or what another
// `BlockSchedule` asks for. y is the split with split-KV, and z the slice of value columns.

#include <cmath>
#include <optional>

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tiles.h>

#include "ops/attention/block_results.h"
#include "ops/attention/schedule.h"
#include "ops/attention/scoring.h"
#include "ops/attention/softmax.h"
#include "ops/attention/tile_list.h"

namespace lanewise::ops {
namespace {

void attend(Kernel& k, const AttentionSpec& s, const AttentionInputs& inputs,
            const QueryBlock& block, const std::optional<KvPiece>& piece) {
  const KvSource& source = block.source();
  const TileList list(k, s, block);
  const Scoring scoring(k, s.form.scores, source);
  tiles::limit_rows(block.rows());

  const Val row = cast(tiles::row_index(s.rows), i32);
  const Val column = group_id(2) * s.columns;
  const Query query = block.query_of(row);
  const OutputRow place = block.output_row(row);
  const tiles::Place q_place = k.variant("q_in_registers", s.q_in_registers)
                                   ? tiles::Place::registers
                                   : tiles::Place::shared;
  const Val queries =
      tiles::load(inputs.q, place.corner(0), {s.rows, s.padded_head_size}, {.place = q_place});
  source.check_pages(block.keys());
  const ScoreFunction score = scoring.of(query);
  const auto [key_base, key_offsets] = tiles::split_column_index(s.keys);
  OnlineSoftmax softmax(s, scoring.late_scale());
  BlockResults results(k, s, place, column, piece);

  for (const Val step : tiles::pipeline(list.steps(), 1)) {
    const KvTile tile = list[step];
    const Keys keys{block.origin_of(tile.first_key) + key_base, key_offsets};
    const KvRows rows = block.rows_from(tile.first_key);
    const Val key_tile =
        source.load(KvPart::keys, rows, Val(0), {s.keys, s.padded_head_size}, s.cache);
    Var scores = tiles::dot(queries, tiles::transpose(key_tile),
                            {.columns = block.keys().end - tile.first_key});
    if (!scoring.is_identity()) scores = score(scores, keys);
    when(tile.needs_mask, [&] {
      scores = select(block.masks().shows(query, keys, tile.first_key), scores, -INFINITY);
    });
    softmax.add(scores, source.load(KvPart::values, rows, column, {s.keys, s.columns}, s.cache));
    if (!k.variant("segments", s.has_segments())) continue;
    when(list.ends_segment(step), [&] {
      results.add_segment(softmax.result());
      softmax.restart();
    });
  }
  if (!s.triggers_pdl_early && !piece) let_later_launches_start();
  results.finish(softmax.result());
}

void attend_to_block(Kernel& k, const AttentionSpec& s, const AttentionInputs& inputs) {
  const QueryBlock block(k, s, inputs, place_of_group(k, s, inputs));
  wait_for_earlier_launches();
  block.report_faults();
  return_if(block.is_empty());
  attend(k, s, inputs, block, std::nullopt);
}

void attend_to_share(Kernel& k, const AttentionSpec& s, const AttentionInputs& inputs) {
  KvShare share(k, s, inputs);
  wait_for_earlier_launches();
  share.for_each_piece(
      [&](const QueryBlock& block, const KvPiece& piece) { attend(k, s, inputs, block, piece); });
  if (!s.triggers_pdl_early) let_later_launches_start();
}

void attention(Kernel& k, const AttentionSpec& spec) {
  k.index_type(spec.form.index_type);
  tiles::configure(tiles::Options::of(spec.pipeline));
  k.describe_launch(fmt::format(
      "Views are [sequences, heads, length, head size], with {0} query heads per KV head and head "
      "sizes up to {1}. blocks is ceil({0} * queries / {2}). section is how many (sequence, KV "
      "head) pairs are scheduled together to share the L2 cache, from 1. Along x, blocks groups "
      "for each pair, with the pairs rounded up to whole sections. Along y, one for each split of "
      "the keys. Along z, one for each {3} columns of v.",
      spec.form.gqa_group, spec.padded_head_size, spec.rows, spec.columns));
  const AttentionInputs inputs(k, spec.form);
  if (spec.triggers_pdl_early) let_later_launches_start();
  const bool has_shares = k.variant("shares", spec.schedule == BlockSchedule::shares);
  (has_shares ? attend_to_share : attend_to_block)(k, spec, inputs);
}

}  // namespace

KernelDef attention_kernel(const AttentionSpec& spec) {
  return define_kernel("attention", attention, spec);
}

}  // namespace lanewise::ops
