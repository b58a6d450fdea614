#include "ops/gemm/subgroup_split_k.h"

#include <lanewise/dsl.h>

#include "ops/gemm/loaders.h"
#include "ops/weights/packing.h"

namespace lanewise::ops::gemm {
namespace {

/// The lanes that share a row of an MMA fragment.
constexpr int row_lanes = 4;
/// The adjacent columns that one thread finishes.
constexpr int finished_columns = 4;

/// Gives [subgroups, tokens, columns + padding]. The padding puts each token in different banks,
/// and its first element holds the token's sum of squares.
View share_partials(const SubgroupSplitK& tile, const std::deque<Var>& acc,
                    const std::optional<SubgroupSplitK::Squares>& squares) {
  View partials = Kernel::current().shared(
      "partials", f32, {tile.subgroups, tile.tokens(), tile.columns() + finished_columns});
  const View own = partials[subgroup_id()];
  for (int i = 0; i < std::ssize(acc); ++i) {
    const Val first = i % tile.blocks * block_tokens + lane_id() % row_lanes * 2;
    for (const int token : {0, 1}) {
      own[first + token].store(SubgroupSplitK::weight_row(i / tile.blocks),
                               swizzle(acc[i], {token, token + 2}));
    }
  }
  for (int block = 0; squares && block < tile.blocks; ++block) {
    Var total = squares->of_blocks[block].get();
    for (int distance = 1; distance < row_lanes; distance *= 2)
      total += shuffle_xor(total, distance);
    own[block * block_tokens + lane_id() / row_lanes].store(tile.columns(), total,
                                                            {.mask = lane_id() % row_lanes == 0});
  }
  return partials;
}

Val sum_of_subgroups(const SubgroupSplitK& tile, const View& partials, const Val& token,
                     const Val& column, int width) {
  Var total = partials[0][token].load(column, {.width = width});
  for (int i = 1; i < tile.subgroups; ++i)
    total += partials[i][token].load(column, {.width = width});
  return total;
}

}  // namespace

Val SubgroupSplitK::weight_row(int strip) { return strip * strip_rows + lane_id() / row_lanes * 2; }

std::deque<Var> SubgroupSplitK::zeros() const {
  std::deque<Var> acc;
  for (int i = 0; i < strips * blocks; ++i) acc.emplace_back(splat(0.f, 4));
  return acc;
}

void SubgroupSplitK::finish(const GemmEpilogue& epilogue, const Origin& origin,
                            const std::deque<Var>& acc,
                            const std::optional<Squares>& squares) const {
  const View partials = share_partials(*this, acc, squares);
  const int round = subgroups * subgroup_size * finished_columns;
  for (int first = 0; first < tokens() * columns(); first += round) {
    const Val element = first + thread_id() * finished_columns;
    const Val token = element / columns();
    const Val column = element % columns();
    const Val exists = to_index(token) < origin.tokens;
    const VectorSite site =
        epilogue.site(origin.row + to_index(token), origin.column + to_index(column),
                      finished_columns, to_index(0));
    // The first round's operands load while the slower subgroups finish.
    const GemmEpilogue::Loaded operands = epilogue.preload(site.only_if(exists));
    if (first == 0) barrier();
    when(exists, [&] {
      const Val total = sum_of_subgroups(*this, partials, token, column, finished_columns);
      if (!squares) return epilogue.finish(site, total, operands);
      const Val of_token = sum_of_subgroups(*this, partials, token, Val(columns()), 1);
      epilogue.finish(site, squares->norm.normalize(total, of_token), operands);
    });
  }
}

}  // namespace lanewise::ops::gemm
