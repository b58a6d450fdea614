// GEMV: a few rows of a times b^T, where b is [N, K] and contiguous along K. It is bound by the
// bandwidth of reading b. A group takes `columns` rows of b. Its threads spread along K with vector
// loads, and a group-wide reduction adds up their partial sums.
//
// The first loads of b are issued before the wait for earlier launches (programmatic dependent
// launch, PDL), so they overlap the previous kernel's tail.
//
// Launch: along x, a group per `columns` output columns of each matrix.

#include <deque>

#include <lanewise/dsl.h>
#include <lanewise/tile/reduce.h>

#include "ops/gemm/loaders.h"

namespace lanewise::ops::gemm {
namespace {

/// `count` rows from `first` on. Rows past the end are clamped to the last one.
std::vector<View> rows_of(const View& matrix, const Val& first, int count) {
  std::vector<View> rows;
  for (int i = 0; i < count; ++i) rows.push_back(matrix[min(first + i, matrix.extent(0) - 1)]);
  return rows;
}

/// Loads this thread's elements of each row, for the chunk of K that begins at `start`.
std::vector<Val> load_chunk(const Gemv& s, const std::vector<View>& rows, const Val& start,
                            CacheHint cache = CacheHint::normal) {
  std::vector<Val> chunks;
  for (const View& row : rows) {
    std::vector<Val> runs;
    for (int i = 0; i < s.loads; ++i) {
      const Val first = start + to_index(thread_id() + i * s.threads) * s.width;
      const Val places = s.has_whole_loads ? first : first + iota(first.dtype(), s.width);
      runs.push_back(
          row.load(first, {.width = s.width, .mask = places < row.extent(0), .cache = cache}));
    }
    chunks.push_back(pack(runs));
  }
  return chunks;
}

/// A chunk of b and of the norm's weight. Both can be loaded before the PDL wait.
struct WeightChunks {
  std::vector<Val> of_b;
  std::vector<Val> of_norm;
};

void accumulate(std::deque<Var>& acc, const std::vector<Val>& rows,
                const std::vector<Val>& columns) {
  const int width = acc[0].width();
  for (int first = 0; first < rows[0].width(); first += width) {
    const auto part = [&](const Val& chunk) { return cast(subvector(chunk, first, width), f32); };
    auto sum = acc.begin();
    for (const Val& row : rows) {
      for (const Val& column : columns) {
        *sum = fma(part(row), part(column), *sum);
        ++sum;
      }
    }
  }
}

}  // namespace

void Gemv::trace(Kernel& k, const Spec& p) const {
  const DenseLoader a(k, "a", p.a);
  const DenseLoader b(k, "b", p.b);
  const std::optional<NormPrologue> norm = NormPrologue::declare(k, p.norm);
  const GemmEpilogue epilogue(k, p.epilogue);
  k.threads(threads);
  k.variant("whole_loads", has_whole_loads);
  let_later_launches_start();

  const auto block = ColumnBlock::of_this_group(a, b, epilogue.out(), rows, columns);
  const std::vector<View> a_rows = rows_of(block.a, to_index(0), rows);
  const std::vector<View> b_rows = rows_of(block.b, block.column, columns);
  const auto site = [&](int row) {
    return epilogue.site(block.first_row + row, block.column, columns, to_index(0));
  };

  std::deque<Var> acc;
  for (int i = 0; i < rows * columns; ++i) acc.emplace_back(splat(0.f, threads == 1 ? width : 1));
  Var squares = Val(0.f);
  const auto load_weights = [&](const Val& start) {
    return WeightChunks{load_chunk(*this, b_rows, start, b_cache),
                        norm ? load_chunk(*this, {norm->weight}, start) : std::vector<Val>{}};
  };
  const auto accumulate_chunk = [&](const Val& start, const WeightChunks& weights) {
    const std::vector<Val> x = load_chunk(*this, a_rows, start);
    if (!norm) return accumulate(acc, x, weights.of_b);
    accumulate(acc, {NormPrologue::weigh(x[0], weights.of_norm[0], squares)}, weights.of_b);
  };

  const WeightChunks first_weights = load_weights(to_index(0));
  wait_for_earlier_launches();
  const GemmEpilogue::Loaded operands = epilogue.preload(site(0).only_if(thread_id() == 0));
  accumulate_chunk(to_index(0), first_weights);
  const int chunk = threads * width * loads;
  for (const Val start : range(chunk, a.depth(), chunk).unrolled(1))
    accumulate_chunk(start, load_weights(start));

  std::vector<Val> own;
  for (const Var& partial : acc) own.push_back(sum(partial));
  if (norm) own.push_back(squares.get());
  const Val summed = threads == 1 ? pack(own) : group_sum(pack(own));
  const Val totals = norm ? norm->normalize(summed, summed.element(columns)) : summed;
  when(thread_id() == 0,
       [&] { epilogue.finish(site(0), subvector(totals, 0, columns), operands); });
  for (int row = 1; row < rows; ++row) {
    when((thread_id() == 0) & (row < a.rows()),
         [&] { epilogue.finish(site(row), subvector(totals, row * columns, columns)); });
  }
}

}  // namespace lanewise::ops::gemm
