#include "ops/attention/segments.h"

#include <cmath>

#include <lanewise/dsl.h>

#include "ops/attention/inputs.h"

namespace lanewise::ops {

Partial merged(const Partial& earlier, const Partial& later) {
  const Val row_max = max(earlier.stats.row_max, later.stats.row_max);
  const Val of_earlier = shifted_exp(earlier.stats.row_max, row_max);
  const Val of_later = shifted_exp(later.stats.row_max, row_max);
  const auto both = [&](const Val& first, const Val& second) {
    return fma(first, of_earlier, second * of_later);
  };
  return {{row_max, both(earlier.stats.row_sum, later.stats.row_sum)},
          both(earlier.acc, later.acc)};
}

namespace {

/// Merges a row's segments in order, as the attention kernel does within one group. Launch a group
/// of one thread per output row.
void merge_segments(Kernel& k, const MergeSplitsSpec& s) {
  constexpr int width = 64;
  k.index_type(s.index_type);
  const View partials = k.in("partials", f32, {.rank = 5});
  const View stats = k.in("stats", f32, {.rank = 5, .alignment = 8});
  const Output output(k, s.output);
  const View& out = output.view();
  const Val room = k.scalar("split_segments", s.index_type);
  k.threads(1);
  k.describe_launch(
      "partials is [splits * split_segments, the shape of out]. stats has the same leading axes, "
      "and holds each row's max and sum. Along x, a group for each row of out.");
  const OutputRow row = OutputRow::numbered(out, to_index(group_id()));
  if (s.varlen_queries) return_if(is_outside_packed_queries(k, row.query));

  for (const Val column : range(0, out.extent(3), width).unrolled(1)) {
    const Val exists = iota(column.dtype(), width) < out.extent(3) - column;
    Var row_max = Val(-INFINITY);
    Var row_sum = Val(0.f);
    Var acc = splat(0.f, width);
    for (const Val first : range(to_index(0), partials.extent(0), room).unrolled(1)) {
      for (const Val segment : range(first, first + room).unrolled(1)) {
        const Val pair = row.in(stats[segment]).load(0, {.width = 2});
        break_if(pair.element(1) == end_of_split);
        const Val own = row.in(partials[segment]).load(column, {.width = width, .mask = exists});
        const Partial both =
            merged({{row_max, row_sum}, acc}, {{pair.element(0), pair.element(1)}, own});
        row_max = both.stats.row_max;
        row_sum = both.stats.row_sum;
        acc = both.acc;
      }
    }
    const Val factor = output.finish(row, {row_max, row_sum}, column == 0);
    row.in(out).store(column, cast(normalize_merged(acc, factor), out.dtype()), {.mask = exists});
  }
}

}  // namespace

Val normalize_merged(const Val& acc, const Val& factor) {
  // Adding zero turns -0 into +0. Otherwise the sign would depend on whether the block visited a
  // key that this row does not see.
  return fma(acc, factor, 0);
}

KernelDef merge_segments_kernel(const MergeSplitsSpec& spec) {
  return define_kernel("attention_merge_segments", merge_segments, spec);
}

}  // namespace lanewise::ops
