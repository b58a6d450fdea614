// A batch-invariant GEMV for CPUs: it adds in the same order as the CPU's GEMM, so a row's result
// has the same bits for any M.
//
// The GEMM sums each block of K with one chain of FMAs, and then adds the blocks in order. A dot
// product that is vectorized along K would add in another order. So this kernel transposes square
// tiles of b in registers, and each SIMD element accumulates one output column.
//
// Launch: along x, a group of one thread per `columns()` output columns of each matrix.

#include <deque>

#include <lanewise/dsl.h>
#include <lanewise/tile/transpose.h>

#include "ops/gemm/loaders.h"
#include "ops/pairs.h"

namespace lanewise::ops::gemm {
namespace {

/// Unpacks words of two f16 or bf16 each into two f32 vectors: the low halves, and the high halves.
Pairs widen_halves(const Val& words, DType dtype) {
  if (dtype == bf16) return {bitcast(words << 16, f32), bitcast(words & 0xffff0000U, f32)};
  const auto [lower, upper] = Pairs::of_adjacent(bitcast(words, dtype));
  const Val both = cast(pack({lower, upper}), f32);
  return {subvector(both, 0, words.width()), subvector(both, words.width(), words.width())};
}

/// `width` adjacent rows of b, which give one SIMD vector of output columns.
class Panel {
 public:
  Panel(const OrderedGemv& spec, const View& b, const Val& first) : s_(spec) {
    // Rows past the end are clamped to the last one.
    const auto row = [&](int i) { return b[min(first + i, b.extent(0) - 1)]; };
    for (int i = 0; i < s_.width; ++i) {
      rows_.push_back(row(i));
      if (s_.prefetches) later_rows_.push_back(row(s_.columns() + i));
    }
  }

  /// Loads `step()` elements of K from each row and transposes them. Vector i of the result holds
  /// element `start + i` of every row, as f32.
  std::vector<Val> load_step(const Val& start, bool is_whole) const {
    const Val exists =
        is_whole ? Val(true) : iota(start.dtype(), s_.step()) < rows_[0].extent(0) - start;
    for (const View& row : later_rows_) prefetch(row, start);
    std::vector<Val> words;
    for (const View& row : rows_) {
      const Val run = row.load(start, {.width = s_.step(), .mask = exists});
      words.push_back(s_.takes_pairs ? bitcast(run, u32) : cast(run, f32));
    }
    if (!s_.takes_pairs) return transpose_vectors(words);
    std::vector<Val> columns;
    for (const Val& pair : transpose_vectors(words)) {
      const Pairs both = widen_halves(pair, rows_[0].dtype());
      columns.push_back(both.first);
      columns.push_back(both.second);
    }
    return columns;
  }

 private:
  const OrderedGemv& s_;
  std::vector<View> rows_;
  std::vector<View> later_rows_;  // The next group's rows, to prefetch.
};

/// A SIMD vector for each row of a and each panel, at index `row * panels + panel`.
std::deque<Var> zero_accumulators(const OrderedGemv& s) {
  std::deque<Var> acc;
  for (int i = 0; i < s.rows * s.panels; ++i) acc.emplace_back(splat(0.f, s.width));
  return acc;
}

/// Accumulates the block of K that begins at `start`. `a_tile` holds that block of a, and `all` is
/// K.
std::deque<Var> sum_block(const OrderedGemv& s, const SharedTile& a_tile,
                          const std::vector<Panel>& panels, const Val& start, const Val& all) {
  std::deque<Var> acc = zero_accumulators(s);
  const auto add_step = [&](const Val& at, bool is_whole) {
    for (int panel = 0; panel < s.panels; ++panel) {
      const std::vector<Val> columns = panels[panel].load_step(start + at, is_whole);
      for (int i = 0; i < s.step(); ++i) {
        for (int row = 0; row < s.rows; ++row) {
          Var& sum = acc[row * s.panels + panel];
          sum = fma(a_tile.array().load(at + (row * cpu_block_k + i)), columns[i], sum);
        }
      }
    }
  };
  const Val length = min(all - start, cpu_block_k);
  const Val whole = length & -s.step();
  for (const Val at : range(0, whole, s.step()).unrolled(1)) add_step(at, true);
  if (!s.has_whole_steps) when(whole < length, [&] { add_step(whole, false); });
  return acc;
}

}  // namespace

void OrderedGemv::trace(Kernel& k, const Spec& p) const {
  const DenseLoader a(k, "a", p.a);
  const DenseLoader b(k, "b", p.b);
  const GemmEpilogue epilogue(k, p.epilogue);
  k.threads(1);
  k.variant("whole_steps", has_whole_steps);
  k.variant("pairs", takes_pairs);
  k.variant("prefetches", prefetches);

  const auto block = ColumnBlock::of_this_group(a, b, epilogue.out(), rows, columns());
  std::vector<Panel> own;
  for (int i = 0; i < panels; ++i) own.emplace_back(*this, block.b, block.column + i * width);

  const SharedTile a_tile("a_tile", {MatrixUnit::wide_fma},
                          {p.a.form.dtype, Side::left, rows, cpu_block_k});
  std::deque<Var> totals = zero_accumulators(*this);
  for (const Val start : range(0, a.depth(), cpu_block_k).unrolled(1)) {
    a_tile.load({block.a, {to_index(0), start}});
    const std::deque<Var> acc = sum_block(*this, a_tile, own, start, a.depth());
    for (size_t i = 0; i < acc.size(); ++i) totals[i] += acc[i];
  }

  for (int row = 0; row < rows; ++row) {
    std::vector<Val> of_row;
    for (int i = 0; i < panels; ++i) of_row.push_back(totals[row * panels + i].get());
    when(row < a.rows(), [&] {
      epilogue.finish(epilogue.site(block.first_row + row, block.column, columns(), to_index(0)),
                      pack(of_row));
    });
  }
}

}  // namespace lanewise::ops::gemm
