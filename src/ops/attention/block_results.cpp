#include "ops/attention/block_results.h"

#include <lanewise/dsl.h>

#include "ops/attention/segments.h"

namespace lanewise::ops {

BlockResults::BlockResults(Kernel& k, const AttentionSpec& spec, const OutputRow& rows,
                           const Val& column)
    : spec_(spec), rows_(rows), column_(column) {
  if (k.variant("split_kv", spec.split_kv)) {
    partials_.emplace(k.out("partials", f32, {.rank = 5, .alignment = 16}));
    stats_.emplace(k.out("stats", f32, {.rank = 5, .alignment = 8}));
  } else {
    output_.emplace(k, spec.form.output);
    if (spec.has_segments()) segments_.emplace(tiles::Shape{spec.rows, spec.columns});
  }
}

void BlockResults::add_segment(const Partial& segment) {
  if (segments_) return segments_->set(merged(segments_->get(), segment));
  store_partial(group_id(1) * room() + stored_, segment);
  stored_ += 1;
}

void BlockResults::finish(const Partial& whole) const {
  if (output_) return store(segments_ ? segments_->get() : whole);
  if (!spec_.has_segments()) return store_partial(group_id(1), whole);
  when(stored_ < room(),
       [&] { store_stats(group_id(1) * room() + stored_, {Val(0.f), Val(end_of_split)}); });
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
  tiles::store((*partials_)[number], rows_.corner(column_), partial.acc);
}

void BlockResults::store_stats(const Val& number, const SoftmaxStats& stats) const {
  const Val pair = select(tiles::column_index(2) == 0, stats.row_max, stats.row_sum);
  tiles::store((*stats_)[number], rows_.corner(0), pair, writes_stats());
}

}  // namespace lanewise::ops
