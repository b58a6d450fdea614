// Skinny GEMM: a small batch of tokens times b^T, on mma.sync, where b is [N, K] and contiguous
// along K. Like the GEMV, it is bound by the bandwidth of reading b, and uses no shared-memory
// pipeline. Many small groups are resident, and each issues its first loads of b before the wait
// for earlier launches (PDL), so they overlap the previous kernel's tail.
//
// The rows of b are MMA operand A and the tokens are operand B; see `SubgroupSplitK`. Each lane
// loads 16 adjacent bytes of its rows straight from global memory, and uses them as its fragments
// of two MMAs. That permutes K, but in the same way for both operands.
//
// Launch: along x, a group per 16 output columns of each matrix.

#include <deque>

#include <lanewise/dsl.h>

#include "ops/gemm/loaders.h"

namespace lanewise::ops::gemm {
namespace {

constexpr int lane_depth = 8;
constexpr int lanes_along_k = SkinnyGemm::load_depth / lane_depth;

/// The lane's elements of some rows for one K step, at index `[load][row]`.
using Runs = std::vector<std::vector<Val>>;

/// Elements past the end of K are zeros.
Runs load_runs(const SkinnyGemm& s, const std::vector<View>& rows, const Val& start,
               CacheHint cache = CacheHint::normal) {
  Runs runs(s.loads);
  for (const View& row : rows) {
    for (int i = 0; i < s.loads; ++i) {
      const Val first =
          start + to_index(lane_id() % lanes_along_k * lane_depth) + i * SkinnyGemm::load_depth;
      runs[i].push_back(
          row.load(first, {.width = lane_depth, .mask = first < row.extent(0), .cache = cache}));
    }
  }
  return runs;
}

/// What a K step can load before the PDL wait.
struct StepWeights {
  Runs of_b;
  /// All tokens need the same weights of the norm, so the lanes share one load of the whole step.
  std::optional<Val> of_norm;

  Val norm_run(int load) const {
    const Val lane = load * lanes_along_k + lane_id() % lanes_along_k;
    return bitcast(shuffle(bitcast(*of_norm, u32), lane), of_norm->dtype());
  }
};

StepWeights load_weights(const SkinnyGemm& s, const std::vector<View>& b_rows,
                         const std::optional<NormPrologue>& norm, const Val& start) {
  StepWeights loaded{load_runs(s, b_rows, start, CacheHint::streaming)};
  if (!norm) return loaded;
  const Val first = start + to_index(lane_id() % (s.loads * lanes_along_k) * lane_depth);
  loaded.of_norm.emplace(
      norm->weight.load(first, {.width = lane_depth, .mask = first < norm->weight.extent(0)}));
  return loaded;
}

/// Adds the product of a lane's runs of two weight rows and of one token.
Val add_runs(const Val& acc, const Val& upper, const Val& lower, const Val& x) {
  const Val words = pack({bitcast(upper, u32), bitcast(lower, u32)});
  Var total = acc;
  for (const int first : {0, 2}) {
    const Val operand_a = swizzle(words, {first, first + 4, first + 1, first + 5});
    total = mma(bitcast(operand_a, x.dtype()), subvector(x, 2 * first, 4), total);
  }
  return total;
}

struct Sums {
  std::deque<Var> products;
  std::deque<Var> squares;
};

void add_step(const SkinnyGemm& s, Sums& sums, const Runs& of_a, const StepWeights& weights) {
  subgroup_barrier();  // Without it, ptxas sinks each load to its use.
  for (int load = 0; load < s.loads; ++load) {
    const std::vector<Val>& of_b = weights.of_b[load];
    const auto of_norm = weights.of_norm ? std::optional(weights.norm_run(load)) : std::nullopt;
    for (int block = 0; block < s.tile.blocks; ++block) {
      const Val& given = of_a[load][block];
      const Val x =
          of_norm ? cast(NormPrologue::weigh(given, *of_norm, sums.squares[block]), given.dtype())
                  : given;
      sums.products[block] = add_runs(sums.products[block], of_b[0], of_b[1], x);
    }
  }
}

}  // namespace

void SkinnyGemm::trace(Kernel& k, const Spec& p) const {
  const DenseLoader a(k, "a", p.a);
  const DenseLoader b(k, "b", p.b);
  const std::optional<NormPrologue> norm = NormPrologue::declare(k, p.norm);
  const GemmEpilogue epilogue(k, p.epilogue);
  k.threads(tile.subgroups * subgroup_size);
  k.resident_groups(resident_groups);
  let_later_launches_start();

  // Rows past the end are clamped to the last one.
  const auto at = ColumnBlock::of_this_group(a, b, epilogue.out(), tile.tokens(), tile.columns());
  std::vector<View> a_rows;
  std::vector<View> b_rows;
  for (int i = 0; i < tile.tokens(); i += block_tokens)
    a_rows.push_back(at.a[min(to_index(lane_id() / lanes_along_k + i), a.rows() - 1)]);
  for (const int i : {0, 1})
    b_rows.push_back(
        at.b[min(at.column + to_index(SubgroupSplitK::weight_row(0)) + i, b.rows() - 1)]);

  Sums sums{tile.zeros()};
  for (int block = 0; block < tile.blocks; ++block) sums.squares.emplace_back(Val(0.f));
  const Val first = to_index(subgroup_id()) * (loads * load_depth);
  const int stride = tile.subgroups * loads * load_depth;
  const StepWeights early = load_weights(*this, b_rows, norm, first);
  wait_for_earlier_launches();
  add_step(*this, sums, load_runs(*this, a_rows, first), early);
  for (const Val start : range(first + stride, a.depth(), stride).unguarded().unrolled(1)) {
    const StepWeights weights = load_weights(*this, b_rows, norm, start);
    add_step(*this, sums, load_runs(*this, a_rows, start), weights);
  }
  tile.finish(epilogue, {at.first_row, at.column, a.rows()}, sums.products,
              norm ? std::optional(SubgroupSplitK::Squares{*norm, sums.squares}) : std::nullopt);
}

}  // namespace lanewise::ops::gemm
