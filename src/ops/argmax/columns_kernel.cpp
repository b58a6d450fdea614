// The extreme of each column. A thread walks down a few adjacent columns, so that its subgroup
// reads whole stretches of each row, and no thread needs another's result.

#include <lanewise/dsl.h>
#include <lanewise/tile/sort_key.h>

#include "ops/argmax/kernels.h"
#include "ops/argmax/winner.h"

namespace lanewise::ops {
namespace {

void argmax_columns(Kernel& k, const ExtremeSpec& spec) {
  k.index_type(spec.index_type);
  k.threads(spec.threads);
  const ViewSpec any{.rank = spec.rank, .layout = Layout::strided};
  const View x = k.in("x", spec.dtype, {spec.rank, Layout::rows, spec.alignment});
  const View values = k.out("values", spec.dtype, any);
  const View indices = k.out("indices", spec.indices_dtype, any);
  const Val split_length = k.scalar("split_length", spec.index_type);
  const IndexMap map(k, spec);
  k.require(x.extent(-1) % spec.width == 0, "the columns must be whole loads");

  const Val groups_across = ceil_div(x.extent(-1), spec.threads * spec.width);
  const Val matrix = to_index(group_id()) / groups_across;
  const Val across = to_index(group_id()) - matrix * groups_across;
  const Val column = (across * spec.threads + to_index(thread_id())) * spec.width;
  return_if(column >= x.extent(-1));

  const View rows = x.row(matrix, 2);
  const Val split = to_index(group_id(1));
  const Val start = split * split_length;
  Var best_keys = splat(lowest_value(winning_key_type(spec.dtype)), spec.width);
  Var best_rows = splat(start, spec.width);
  for (const Val row : range(start, start + min(split_length, x.extent(-2) - start)).unrolled(4)) {
    const Val keys = winning_key(rows[row].load(column, {.width = spec.width}), spec.least);
    best_rows = select(keys > best_keys, row, best_rows);
    best_keys = max(best_keys, keys);
  }

  for (int i = 0; i < spec.width; ++i) {
    const Val row = best_rows.get().element(i);
    values.row(matrix, 2)[split].store(column + i, rows[row].load(column + i));
    indices.row(matrix, 2)[split].store(column + i, map.index_of(row, matrix, column + i));
  }
}

}  // namespace

KernelDef argmax_columns_kernel(const ExtremeSpec& spec) {
  return define_kernel("argmax_columns", argmax_columns, spec);
}

}  // namespace lanewise::ops
