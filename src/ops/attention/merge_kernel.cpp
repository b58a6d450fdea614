// The second kernel of split-KV (flash decoding). It rescales each split's partial to the common
// row max, sums them, and normalizes. A thread takes one column. The kernel is bound by latency, so
// a thread has the loads of many splits in flight.
//
// Launch: along x, a group per output row. Along y, one per `threads` columns.

#include <cmath>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/attention/kv_source.h"
#include "ops/attention/output.h"

namespace lanewise::ops {
namespace {

void merge_splits(Kernel& k, const MergeSplitsSpec& s) {
  constexpr int in_flight = 16;
  k.index_type(s.index_type);
  const View partials = k.in("partials", f32, {.rank = 5});
  const View stats = k.in("stats", f32, {.rank = 5, .alignment = 8});
  const Output output(k, s.output);
  const View& out = output.view();
  k.threads(MergeSplitsSpec::threads);
  k.describe_launch(fmt::format(
      "partials is [splits, the shape of out]. stats has the same leading axes, and holds each "
      "row's max and sum. Along x, a group for each row of out. Along y, one for each {} columns.",
      MergeSplitsSpec::threads));
  let_later_launches_start();

  const OutputRow row = OutputRow::numbered(out, to_index(group_id()));
  const Val column = to_index(group_id(1) * MergeSplitsSpec::threads + thread_id());
  wait_for_earlier_launches();
  return_if(column >= out.extent(3));
  if (s.varlen_queries) return_if(is_outside_packed_queries(k, row.query));

  Var row_max = Val(-INFINITY);
  Var row_sum = Val(0.f);
  Var acc = Val(0.f);
  for (const Val first : range(0, partials.extent(0), in_flight)) {
    std::vector<Val> split_maxes;
    std::vector<Val> split_sums;
    std::vector<Val> split_accs;
    for (int i = 0; i < in_flight; ++i) {
      const Val exists = first + i < partials.extent(0);
      const Val pair =
          row.in(stats[first + i])
              .load(0, {.width = 2, .mask = exists, .fallback = pack({Val(-INFINITY), Val(0.f)})});
      split_maxes.push_back(pair.element(0));
      split_sums.push_back(pair.element(1));
      split_accs.push_back(row.in(partials[first + i]).load(column, {.mask = exists}));
    }
    const Val new_max = max(row_max, reduce(pack(split_maxes), Combine::max));
    const Val factors = shifted_exp(pack(split_maxes), new_max);
    const Val rescale = shifted_exp(row_max, new_max);
    row_sum = fma(row_sum, rescale, sum(factors * pack(split_sums)));
    acc = fma(acc, rescale, sum(factors * pack(split_accs)));
    row_max = new_max;
  }
  const Val factor = output.finish(row, {row_max, row_sum}, column == 0);
  row.in(out).store(column, cast(acc * factor, out.dtype()));
}

}  // namespace

KernelDef merge_splits_kernel(const MergeSplitsSpec& spec) {
  return define_kernel("attention_merge_splits", merge_splits, spec);
}

}  // namespace lanewise::ops
