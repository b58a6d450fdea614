#include "ops/attention/query_block.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {

Val QueryBlock::first_row() const { return place_.block * spec_.rows; }

Val QueryBlock::rows_left() const { return queries_.size() * spec_.form.gqa_group - first_row(); }

Val QueryBlock::is_empty() const { return (place_.block < 0) | (rows_left() <= 0); }

Interval QueryBlock::find_keys(Kernel& k) const {
  const Val first = band_of(Val(0)).first;
  const Val end = max(band_of(rows_).end, first);
  // Offsets are relative to the origin, so that nothing overflows i32.
  const int grain = spec_.split_grain();
  const Val origin = spec_.aligns_tiles() ? first & -grain : first;
  const auto key_at = [&](const Val& offset) {
    return max(origin + min(offset, end - origin), first);
  };
  if (place_.tiles)
    return {key_at(place_.tiles->first * spec_.keys), key_at(place_.tiles->end * spec_.keys)};
  if (!spec_.split_kv) return {first, end};
  // The splits divide the keys that there are, which may be far fewer than the capacity.
  const Val size = max(ceil_div(ceil_div(end - origin, grain), group_count(1)) * grain,
                       k.scalar("least_split_keys", i32));
  return {key_at(group_id(1) * size), key_at((group_id(1) + 1) * size)};
}

QueryBlock::QueryBlock(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs,
                       const Place& place)
    : spec_(spec),
      place_(place),
      queries_(inputs.query_rows.of(place.sequence, checks_)),
      source_(k, spec.form.kv, inputs, place.sequence, place.kv_head, checks_),
      masks_(k, spec.form.masks, source_, queries_.size()),
      rows_(min(rows_left(), spec.rows)),
      keys_(find_keys(k)),
      visible_to_all_{band_of(rows_).first, band_of(Val(0)).end},
      first_page_(find_first_page()) {}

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
  return select(keys_.size() > 0, ceil_div(keys_.end - first_key_of(Val(0)), spec_.keys), 0);
}

Val QueryBlock::first_key_of(const Val& tile) const {
  return (spec_.aligns_tiles() ? keys_.first & -spec_.keys : keys_.first) + tile * spec_.keys;
}

/// A tile that would reach past the sequence's length is moved back to end there, since TMA loads
/// all of its rows, and the slots beyond may hold NaN. The rows in front are masked. They are
/// earlier keys, or else lie outside the page or the cache, and TMA fills them with zeros. Segments
/// cannot move a key within its tile.
Val QueryBlock::origin_of(const Val& first_key) const {
  if (spec_.has_segments() || !spec_.form.kv.has_lengths) return first_key;
  return min(first_key, source_.positions().end - spec_.keys);
}

Val QueryBlock::bands_show_all_of(const Val& tile) const {
  const Val first = first_key_of(tile);
  // The last tile may end at 2^31, so this subtracts instead of adding.
  return (first >= visible_to_all_.first) & (first <= visible_to_all_.end - spec_.keys);
}

ScoreRegion QueryBlock::region_of(const Val& tile) const {
  const int group = spec_.form.gqa_group;
  const Val first = first_key_of(tile);
  return {place_.sequence,
          {place_.kv_head * group, (place_.kv_head + 1) * group},
          {query_of(Val(0)).index, query_of(rows_).index + 1},
          {max(first, keys_.first), first + min(keys_.end - first, spec_.keys)}};
}

std::optional<Val> QueryBlock::find_first_page() const {
  if (!spec_.form.kv.has_page_per_tile(spec_.keys)) return std::nullopt;
  return source_.page_of(keys_.first, {.mask = (keys_.size() > 0) & !is_empty()});
}

KvRows QueryBlock::rows_from(const Val& first_key) const {
  if (!first_page_) return {first_key, positions_from(first_key), std::nullopt};
  return {first_key, positions_from(first_key),
          source_.page_of(first_key, {.mask = first_key > keys_.first, .fallback = *first_page_})};
}

Val QueryBlock::positions_from(const Val& first_key) const {
  const Val origin = origin_of(first_key);
  if (spec_.pipeline.boxes) return origin;
  const Val positions = origin + cast(tiles::row_index(spec_.keys), i32);
  // On a CPU, a position out of range is clamped to the nearest key, and masked later. That packs
  // faster than a row of zeros.
  if (spec_.is_wide()) return clamp(positions, keys_.first, keys_.end - 1);
  const Val is_own = (positions >= max(first_key, keys_.first)) & (positions < keys_.end);
  return select(is_own, positions, -1);
}

}  // namespace lanewise::ops
