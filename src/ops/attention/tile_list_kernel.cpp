// Block sparsity for masks that are predicates, as FlexAttention's BlockMask gives it. For each
// group of the attention kernel, this kernel sorts the KV tiles into hidden, partial and full, and
// lists those that are not hidden.
//
// First a thread tries to settle a tile by interval arithmetic. A subgroup then evaluates the masks
// on the elements of each tile that is left, until it has met both a hidden and a visible one.
//
// Launch: along x, a group for each list of "tile_lists", which is [sequences, KV heads, query
// blocks, splits, 1 + tiles]. y is the split. Sequences or heads with equal masks share a list.

#include <algorithm>

#include <lanewise/dsl.h>
#include <lanewise/tile/scan.h>

#include "ops/attention/tile_list.h"

namespace lanewise::ops {
namespace {

/// What a tile holds is a set of these bits.
constexpr int has_visible = 1;
constexpr int has_hidden = 2;

Val contents(const Val& shows, const Val& hides) {
  return cast(shows, i32) * has_visible + cast(hides, i32) * has_hidden;
}

/// Evaluates the masks on a tile. The `lanes` threads of a subgroup share its keys.
Val scan_tile(const AttentionSpec& s, const QueryBlock& block, const Val& tile, int lanes) {
  constexpr int rows_at_once = 8;  // Between two votes, so that their loads overlap.
  const int width = std::max(s.keys / lanes, 1);
  const Val first_key = block.first_key_of(tile);
  const Keys keys{block.origin_of(first_key) + lane_id() % s.keys, iota(i32, width) * lanes,
                  lanes == 1 ? width : 1};
  // If the heads have the same masks, one row of each query is enough.
  const int stride = s.form.masks.differ_by_head ? 1 : s.form.gqa_group;
  Var found = Val(0);
  for (const Val first : range(0, block.rows() + (stride - 1), rows_at_once * stride).unrolled(1)) {
    Var any = splat(false, width);
    Var all = splat(true, width);
    for (const Val i : range(rows_at_once).unrolled(lanes == 1 ? 1 : rows_at_once)) {
      const Val shown = block.masks().shows(block.query_of(first + i * stride), keys, first_key);
      any |= shown;
      all &= shown;
    }
    found |= contents(subgroup_any(reduce(any, Combine::bit_or)),
                      subgroup_any(!reduce(all, Combine::bit_and)));
    break_if(found == (has_visible | has_hidden));
  }
  return found;
}

/// What the thread's own tile holds. The threads of a subgroup must call it together.
Val classify(const AttentionSpec& s, const QueryBlock& block, const Val& tile, int lanes) {
  const Val exists = tile < block.tiles();
  const MaskVerdict verdict = block.masks().judge(block.region_of(min(tile, block.tiles() - 1)));
  Var found = contents(exists & verdict.may_show, !block.bands_show_all_of(tile));
  Var unsettled = ballot(exists & verdict.may_show & verdict.may_hide);
  loop_while([&] { return unsettled != 0; },
             [&] {
               const Val lane = cast(trailing_zeros(unsettled), i32);
               const Val scanned = scan_tile(s, block, shuffle(tile, lane), lanes);
               found = select(lane_id() == lane, scanned, found);
               unsettled &= unsettled - 1;
             });
  return found;
}

void list_tiles(Kernel& k, const AttentionSpec& s) {
  const int lanes = s.is_wide() ? 1 : subgroup_size;
  const int subgroups = s.is_wide() ? 1 : 16;
  k.index_type(s.form.index_type);
  k.threads(subgroups * lanes);
  const AttentionInputs inputs(k, s.form);
  const View lists = k.out("tile_lists", i32, {.rank = 5});
  const View kinds = k.shared("kinds", i32, {int64_t{subgroups} * lanes});
  let_later_launches_start();
  wait_for_earlier_launches();
  const OutputRow number = OutputRow::numbered(lists, to_index(group_id()));
  const QueryBlock block(
      k, s, inputs, {cast(number.batch, i32), cast(number.head, i32), cast(number.query, i32)});
  block.report_faults();
  return_if(block.is_empty());
  const View list = number.in(lists)[group_id(1)];

  // The tiles that need a scan are often adjacent, so neighbours go to different subgroups.
  const Val own = lane_id() * subgroups + subgroup_id();
  Var count = Val(0);
  for (const Val first : range(0, block.tiles(), subgroups * lanes).unrolled(1)) {
    kinds.store(own, classify(s, block, first + own, lanes));
    barrier();
    const Val kind = kinds.load(thread_id());
    const Prefix listed = group_scan(kind & has_visible, {Combine::add, i32});
    list.store(1 + count + listed.before, 2 * (first + thread_id()) + kind / has_hidden,
               {.mask = (kind & has_visible) != 0});
    count += listed.total;
    barrier();
  }
  list.store(0, count, {.mask = thread_id() == 0});
}

std::optional<View> own_list(Kernel& k, const AttentionSpec& spec, const QueryBlock::Place& place) {
  if (!k.variant("lists_tiles", spec.lists_tiles)) return std::nullopt;
  const View lists = k.in("tile_lists", i32, {5, Layout::rows});
  return lists[place.sequence][place.kv_head][place.block][group_id(1)];
}

}  // namespace

KernelDef list_tiles_kernel(const AttentionSpec& spec) {
  return define_kernel("attention_list_tiles", list_tiles, spec);
}

TileList::TileList(Kernel& k, const AttentionSpec& spec, const QueryBlock& block)
    : block_(block),
      segment_keys_(spec.segment_keys),
      list_(own_list(k, spec, block.place())),
      steps_(list_ ? list_->load(0) : block.tiles()) {}

KvTile TileList::operator[](const Val& step) const {
  if (!list_) {
    return {block_.first_key_of(step),
            block_.masks().has_predicates() ? Val(true) : !block_.bands_show_all_of(step)};
  }
  const Val entry = list_->load(1 + step);
  return {block_.first_key_of(entry >> 1), (entry & 1) != 0};
}

Val TileList::ends_segment(const Val& step) const {
  const Val next = min(step + 1, steps_ - 1);
  return (next == step) | (((*this)[step].first_key ^ (*this)[next].first_key) >= segment_keys_);
}

}  // namespace lanewise::ops
