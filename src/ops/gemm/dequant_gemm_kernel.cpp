// Quantized GEMM for prefill, which dequantizes the weights in registers and multiplies on tensor
// cores. It computes out^T = W x^T: the weights are operand A, which MMA and WGMMA can take from
// registers. Each lane loads its own codes straight from global memory and dequantizes them into
// its fragment, so only x goes through the shared-memory pipeline.
//
// A lane holds fragment rows r and r + 8. Mapping them to weight rows 2r and 2r + 1 lets one load
// fetch both, and puts each pair of output columns in one lane.
//
// Launch: along x, a group per `rows` weight rows. y is the split with split-K, or the expert in a
// MoE grouped GEMM. The groups along z share the tokens.

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "ops/gemm/loaders.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops::gemm {
namespace {

/// The two adjacent weight rows that a lane holds of a 16-row fragment.
struct RowPair {
  int slot;
  Val first;
  PackedRows rows;
};

std::vector<RowPair> row_pairs_of(const Fragments& acc, const PackedView& weights,
                                  const Val& matrix) {
  std::vector<RowPair> pairs;
  for (int slot = 0; slot < acc.slots(); slot += 2) {
    const Val upper = acc.row(slot).index;
    const Val first = to_index(group_id()) * acc.rows() + to_index(upper + (upper & 7));
    const Val real = min(first, weights.strips() * strip_rows - 2);
    pairs.push_back({slot, first, weights.rows(matrix, real, 2)});
  }
  return pairs;
}

/// Fills the lane's two rows of operand A for one K step. Past the end of K it repeats the last
/// weights, which is harmless because x is zero-filled there.
void dequantize_step(Fragments& operand_a, const PackedView& weights, const RowPair& pair,
                     const Val& step) {
  const int units = operand_a.columns() / unit_size;
  const Val share = operand_a.held().indices().element(0) >> 1;
  std::array<std::vector<Val>, 2> rows;
  for (int unit = 0; unit < units; ++unit) {
    const UnitPlace place = weights.place_in_step(step, units, unit);
    const Share codes = pair.rows.load_share(place, share);
    for (const Val& both : codes.weights(pair.rows.load_scalings(place))) {
      for (const int i : {0, 1}) rows.at(i).push_back(both.element(i));
    }
  }
  for (const int i : {0, 1})
    operand_a.set(operand_a.row(pair.slot + i), cast(pack(rows.at(i)), operand_a.dtype()));
}

/// The first K steps of the group's weights, which need not wait for earlier launches.
void prefetch_first_steps(const DequantGemm& s, const PackedView& weights, const KSteps& steps,
                          const Val& split) {
  const int units = s.block_k / unit_size;
  const Val first = to_index(group_id()) * s.rows + to_index(subgroup_id()) * strip_rows;
  when((subgroup_id() < s.rows / strip_rows) & (first < weights.strips() * strip_rows), [&] {
    weights.rows(to_index(0), first, strip_rows)
        .prefetch(steps.first(split) * units, s.steps_ahead * units, lane_id(), subgroup_size);
  });
}

/// Runs the epilogue on a lane's two output columns, for each of its tokens from `block` on.
void finish_pair(const GemmEpilogue& epilogue, const Fragments& acc, const RowPair& pair,
                 const Tokens& tokens, const Val& block, const Val& split, const Val& all_rows) {
  const auto site = [&](const Val& row) {
    return epilogue.site(row, pair.first, 2, tokens.matrix);
  };
  const GemmEpilogue::Loaded shared = epilogue.preload(site(block), true);
  const Val upper = acc.get(acc.row(pair.slot));
  const Val lower = acc.get(acc.row(pair.slot + 1));
  const Val columns = acc.held().indices();
  for (int i = 0; i < columns.width(); ++i) {
    const Val token = block + to_index(columns.element(i));
    when(tokens.exists(token), [&] {
      epilogue.finish(site(split * all_rows + tokens.out_row(token)),
                      pack({upper.element(i), lower.element(i)}), shared);
    });
  }
}

}  // namespace

void DequantGemm::trace(Kernel& k, const Spec& p) const {
  k.describe_launch(fmt::format(
      "Along x, a group for each {} rows of the weights. Along z, up to one for each {} tokens.",
      rows, tokens));
  const PackedView weights(k, p.format.value());
  const View x = k.in("x", p.a.form.dtype, p.a.form.spec(p.a.rank));
  const GemmEpilogue epilogue(k, p.epilogue);
  const KSteps steps(k, p, x.extent(-1), block_k);
  const Val split = p.split_k ? to_index(group_id(1)) : to_index(0);
  const Crew& crew = pipeline.crew;
  const int units = block_k / unit_size;
  Pipeline stages(pipeline);
  const StagedTile x_tile = stages.tile("x_tile", {x.dtype(), Side::right, tokens, block_k});

  let_later_launches_start();
  if (p.rows == Rows::all && steps_ahead > 0) prefetch_first_steps(*this, weights, steps, split);
  wait_for_earlier_launches();
  const Tokens own = Tokens::of_this_group(k, p, weights.matrices(), x.row_count());

  const auto compute_tile = [&](const Val& block) {
    const auto fetch = [&](const Val& step, const Stage& stage) {
      const Val start = (steps.first(split) + to_index(step)) * block_k;
      if (pipeline.boxes) return stage.load(x_tile, {x, {block, start}});
      const auto row_at = [&](const Val& row) {
        const Val token = block + to_index(row);
        return SourceRow{x.row(own.x_row(token)), own.exists(token)};
      };
      stage.load(x_tile, TileRows{row_at, start});
    };
    stages.job(steps.count(split), fetch, [&] {
      Fragments acc(crew, rows, tokens);
      const std::vector<RowPair> pairs = row_pairs_of(acc, weights, own.matrix);
      const Val first = steps.first(split);
      for (const Val step : range(first, first + steps.count(split)).unrolled(1)) {
        Fragments operand_a(crew, rows, block_k, crew.factor_dtype(x.dtype()));
        for (const RowPair& pair : pairs) {
          if (steps_ahead > 0)
            pair.rows.prefetch((step + steps_ahead) * units, units, lane_id(), subgroup_size);
          dequantize_step(operand_a, weights, pair, step);
        }
        stages.step([&](const Stage& stage) {
          add_product(acc, operand_a, stage[x_tile]);
          finish_products(acc);
        });
      }
      for (const RowPair& pair : pairs)
        finish_pair(epilogue, acc, pair, own, block, split, x.row_count());
    });
  };
  stages.run([&] { own.for_each_block(tokens, compute_tile); });
}

}  // namespace lanewise::ops::gemm
