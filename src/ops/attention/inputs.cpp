#include "ops/attention/inputs.h"

#include <string_view>
#include <utility>

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

std::optional<View> table_if(bool is_given, Kernel& k, std::string_view name, int rank = 1) {
  return is_given ? std::optional(k.in(name, i32, {rank, Layout::strided})) : std::nullopt;
}

}  // namespace

void InputChecks::expect(const Val& holds, std::string problem, std::vector<Val> values) {
  assertions_.emplace_back([holds, problem = std::move(problem), values = std::move(values)] {
    assert_that(holds | (thread_id() != 0), std::string_view(problem),
                {values.begin(), values.end()});
  });
}

void InputChecks::report() const {
  for (const Block& assertion : assertions_) assertion();
}

SequenceRows::SequenceRows(Kernel& k, std::string what, bool is_varlen, const View& view)
    : what_(std::move(what)),
      rows_(cast(view.extent(2), i32)),
      starts_(table_if(k.variant("packed_" + what_, is_varlen), k, what_ + "_starts")),
      longest_(is_varlen ? k.scalar("longest_" + what_, i32) : rows_) {}

Interval SequenceRows::of(const Val& sequence, InputChecks& checks) const {
  if (!starts_) return {Val(0), rows_};
  const Val first = starts_->load(sequence);
  const Val end = starts_->load(sequence + 1);
  const Val is_sound = (first >= 0) & (first <= end) & (end <= rows_) & (end - first <= longest_);
  checks.expect(
      is_sound,
      "the packed " + what_ +
          " of sequence {} go from {} to {}, but there are {} in all, and at most {} in one",
      {sequence, first, end, rows_, longest_});
  return {select(is_sound, first, 0), select(is_sound, end, 0)};
}

Val SequenceRows::start_of(const Val& sequence) const {
  return clamp(starts_.value().load(sequence), 0, rows_);
}

AttentionInputs::AttentionInputs(Kernel& kernel, const AttentionForm& form)
    : q(kernel.in("q", form.q.dtype, form.q.spec(4))),
      k(kernel.in("k", form.kv.k.dtype, form.kv.k.spec(4))),
      v(kernel.in("v", form.kv.v.dtype, form.kv.v.spec(4))),
      lengths(table_if(kernel.variant("lengths", form.kv.has_lengths), kernel, "lengths")),
      pages(table_if(kernel.variant("pages", form.kv.page_size > 0), kernel, "pages", 2)),
      query_rows(kernel, "queries", form.varlen_queries, q),
      key_rows(kernel, "keys", form.kv.varlen, k) {}

Val AttentionInputs::kv_heads() const { return cast(k.extent(1), i32); }

Val is_outside_packed_queries(Kernel& k, const Val& row) {
  const View starts = k.in("queries_starts", i32, {1, Layout::strided});
  return (row < to_index(starts.load(0))) | (row >= to_index(starts.load(starts.extent(0) - 1)));
}

}  // namespace lanewise::ops
