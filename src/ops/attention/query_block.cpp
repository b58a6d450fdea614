#include "ops/attention/query_block.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {

Val QueryBlock::first_row() const { return place_.block * spec_.rows; }

Val QueryBlock::count_rows() const {
  const Val rows = queries_.size() * spec_.form.gqa_group - first_row();
  return_if(rows <= 0);
  return min(rows, spec_.rows);
}

Interval QueryBlock::find_keys(Kernel& k) const {
  const Val first = band_of(Val(0)).first;
  const Val end = max(band_of(rows_).end, first);
  if (!spec_.split_kv) return {first, end};
  const Val split_keys = k.scalar("split_keys", i32);
  if (spec_.has_segments()) {
    // Offsets are relative to the first segment, so that nothing overflows i32.
    const Val origin = first & -spec_.segment_keys();
    const auto start_of = [&](const Val& split) {
      return max(origin + min(split * split_keys, end - origin), first);
    };
    return {start_of(group_id(1)), start_of(group_id(1) + 1)};
  }
  const Val own_end = end - min(group_id(1) * split_keys, end - first);
  return {max(own_end - split_keys, first), own_end};
}

QueryBlock::QueryBlock(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs,
                       const Place& place)
    : spec_(spec),
      place_(place),
      queries_(rows_of_sequence(k, "queries", spec.form.varlen_queries, place.sequence, inputs.q)),
      source_(k, spec.form.kv, inputs, place.sequence, place.kv_head),
      masks_(k, spec.form.masks, source_, queries_.size()),
      rows_(count_rows()),
      keys_(find_keys(k)),
      visible_to_all_{band_of(rows_).first, band_of(Val(0)).end} {}

Query QueryBlock::query_of(const Val& row) const {
  const int group = spec_.form.gqa_group;
  const Val own = min(row, rows_ - 1);
  const Val index = cast(cast(first_row() + own, u32) / group, i32);
  return {place_.sequence, (place_.kv_head - index) * group + first_row() + own, index};
}

OutputRow QueryBlock::output_row(const Val& row) const {
  const auto [sequence, head, index] = query_of(row);
  return {spec_.form.varlen_queries ? Val(0) : sequence, head,
          select(row < rows_, queries_.first + index, -1)};
}

Val QueryBlock::tiles() const {
  if (!spec_.has_segments()) return ceil_div(keys_.size(), spec_.keys);
  return select(keys_.size() > 0, ceil_div(keys_.end - first_key_of(Val(0)), spec_.keys), 0);
}

Val QueryBlock::first_key_of(const Val& tile) const {
  if (!spec_.has_segments()) return keys_.end - (tile + 1) * spec_.keys;
  return (keys_.first & -spec_.keys) + tile * spec_.keys;
}

Val QueryBlock::bands_show_all_of(const Val& tile) const {
  const Val first = first_key_of(tile);
  // A segment's last tile may end at 2^31, so that comparison subtracts instead of adding.
  return (first >= visible_to_all_.first) &
         (spec_.has_segments() ? first <= visible_to_all_.end - spec_.keys
                               : first + spec_.keys <= visible_to_all_.end);
}

ScoreRegion QueryBlock::region_of(const Val& tile) const {
  const int group = spec_.form.gqa_group;
  const Val first = first_key_of(tile);
  return {place_.sequence,
          {place_.kv_head * group, (place_.kv_head + 1) * group},
          {query_of(Val(0)).index, query_of(rows_).index + 1},
          {max(first, keys_.first), first + min(keys_.end - first, spec_.keys)}};
}

Val QueryBlock::positions_from(const Val& first_key) const {
  if (spec_.pipeline.boxes) return first_key;
  const Val positions = first_key + cast(tiles::row_index(spec_.keys), i32);
  // On a CPU, a position out of range is clamped to the nearest key, and masked later. That packs
  // faster than a row of zeros.
  return spec_.has_segments() ? clamp(positions, keys_.first, keys_.end - 1)
                              : select(positions >= keys_.first, positions, -1);
}

}  // namespace lanewise::ops
