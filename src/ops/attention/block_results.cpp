#include "ops/attention/block_results.h"

#include <cmath>

#include <lanewise/dsl.h>

#include "ops/attention/segments.h"

namespace lanewise::ops {
namespace {

/// A piece's partial has only the rows of its block.
OutputRow rows_in_piece(const AttentionSpec& spec, const OutputRow& rows) {
  return {Val(0), Val(0), select(rows.query >= 0, tiles::row_index(spec.rows), -1)};
}

}  // namespace

BlockResults::BlockResults(Kernel& k, const AttentionSpec& spec, const OutputRow& rows,
                           const Val& column, const std::optional<KvPiece>& piece)
    : spec_(spec),
      rows_(rows),
      partial_rows_(piece ? rows_in_piece(spec, rows) : rows),
      piece_(piece),
      column_(column) {
  if (k.variant("split_kv", spec.split_kv) || piece) {
    partials_.emplace(k.out("partials", f32, {.rank = 5, .alignment = 16}));
    stats_.emplace(k.out("stats", f32, {.rank = 5, .alignment = 8}));
  }
  if (spec.split_kv) return;
  output_.emplace(k, spec.form.output);
  if (spec.has_segments()) segments_.emplace(tiles::Shape{spec.rows, spec.columns});
}

void BlockResults::add_segment(const Partial& segment) {
  if (segments_) return segments_->set(merged(segments_->get(), segment));
  store_partial(group_id(1) * room() + stored_, segment);
  stored_ += 1;
}

void BlockResults::finish(const Partial& whole) const {
  if (piece_) {
    return when(piece_->is_whole, [&] { store(whole); }).otherwise([&] {
      store_partial(piece_->slot, whole);
    });
  }
  if (output_) return store(segments_ ? segments_->get() : whole);
  if (!spec_.has_segments()) return store_partial(group_id(1), whole);
  const Val end = spec_.is_wide() ? min(stored_ + 1, room()) : room();
  for (const Val unused : range(stored_, end).unrolled(1))
    store_stats(group_id(1) * room() + unused, {Val(-INFINITY), Val(end_of_split)});
}

Val BlockResults::room() const { return cast(partials_->extent(0), i32) / group_count(1); }
Val BlockResults::writes_stats() const { return (rows_.query >= 0) & (column_ == 0); }

void BlockResults::store(const Partial& whole) const {
  const Val factor = output_->finish(rows_, whole.stats, writes_stats());
  tiles::store(output_->view(), rows_.corner(column_),
               segments_ ? normalize_merged(whole.acc, factor) : whole.acc * factor);
}

void BlockResults::store_partial(const Val& number, const Partial& partial) const {
  store_stats(number, partial.stats);
  tiles::store((*partials_)[number], partial_rows_.corner(column_), partial.acc);
}

void BlockResults::store_stats(const Val& number, const SoftmaxStats& stats) const {
  const Val pair = select(tiles::column_index(2) == 0, stats.row_max, stats.row_sum);
  tiles::store((*stats_)[number], partial_rows_.corner(0), pair, writes_stats());
}

}  // namespace lanewise::ops
