// Quantized GEMM for many rows, which dequantizes the weights in registers and multiplies on tensor
// cores. It computes out^T = W x^T: the weights are operand A, which MMA and WGMMA can take from
// registers. Each lane loads its own codes straight from global memory and dequantizes them into
// its fragment, so only x goes through the shared-memory pipeline. The codes of the next block of K
// load while this block's MMA runs.
//
// A lane holds fragment rows r and r + 8. Mapping them to weight rows 2r and 2r + 1 lets one load
// fetch both, and puts each pair of output columns in one lane.
//
// Launch: along x, a group per `rows` weight rows. y is the split with split-K, and selects the
// expert in a MoE layer; see `Rows`. The groups along z share the tokens.

#include <span>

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

/// A lane's weights of one block of K, on their way to operand A. Past the end of K it repeats the
/// last weights, which is harmless because x is zero-filled there.
class WeightBlock {
 public:
  /// Starts loading the codes of block `number` of a K step.
  WeightBlock(const DequantGemm& s, Fragments& operand_a, const PackedView& weights,
              const std::vector<RowPair>& pairs, const Val& step, int number)
      : operand_a_(operand_a), pairs_(pairs) {
    const int units = s.block_k / unit_size;
    for (int i = 0; i < units; ++i)
      places_.push_back(weights.place_in_step(step, s.step_k / unit_size, number * units + i));
    const Val share = operand_a.held().indices().element(0) >> 1;
    for (const RowPair& pair : pairs) {
      for (const UnitPlace& place : places_) codes_.push_back(pair.rows.load_share(place, share));
    }
  }

  /// Unpacking the scales waits for their loads, so it belongs after the start of an MMA.
  void load_scalings() {
    for (const RowPair& pair : pairs_) {
      for (const UnitPlace& place : places_) scalings_.push_back(pair.rows.load_scalings(place));
    }
  }

  void dequantize() const {
    for (size_t first = 0; const RowPair& pair : pairs_) {
      std::array<std::vector<Val>, 2> rows;
      for (size_t unit = first; unit < first + places_.size(); ++unit) {
        for (const Val& both : codes_[unit].weights(scalings_[unit])) {
          for (const int i : {0, 1}) rows.at(i).push_back(both.element(i));
        }
      }
      for (const int i : {0, 1})
        operand_a_.set(operand_a_.row(pair.slot + i), cast(pack(rows.at(i)), operand_a_.dtype()));
      first += places_.size();
    }
  }

 private:
  Fragments& operand_a_;
  const std::vector<RowPair>& pairs_;
  std::vector<UnitPlace> places_;
  std::vector<Share> codes_;  // For each pair and each unit, as are the scalings.
  std::vector<std::vector<Scaling>> scalings_;
};

/// The main loop, over the K steps from `first` up to `end`. While a block of K is multiplied, the
/// next one's weights load.
void accumulate(const DequantGemm& s, Fragments& acc, const PackedView& weights,
                const std::vector<RowPair>& pairs, Pipeline& stages, const StagedTile& x_tile,
                DType dtype, const Val& first, const Val& end) {
  const int blocks = s.step_k / s.block_k;
  const int units = s.step_k / unit_size;
  Fragments operand_a(acc.crew(), s.rows, s.block_k, acc.crew().factor_dtype(dtype));
  WeightBlock opening(s, operand_a, weights, pairs, first, 0);
  opening.load_scalings();
  opening.dequantize();
  for (const Val step : range(first, end).unrolled(1)) {
    for (int number = 1; number <= blocks; ++number) {
      WeightBlock next(s, operand_a, weights, pairs, step + number / blocks, number % blocks);
      stages.step([&](const Stage& stage) {
        add_product(acc, operand_a, stage[x_tile]);
        for (size_t i = 0; number == 1 && s.steps_ahead > 0 && i < pairs.size(); ++i)
          pairs[i].rows.prefetch((step + s.steps_ahead) * units, units, lane_id(), subgroup_size);
        next.load_scalings();
        finish_products(acc);
      });
      if (number < blocks) next.dequantize();
      if (number == blocks) when(step + 1 < end, [&] { next.dequantize(); });
    }
  }
}

/// The first K steps of the group's weights, which need not wait for earlier launches.
void prefetch_first_steps(const DequantGemm& s, const PackedView& weights, const KSteps& steps,
                          const Val& split) {
  const int units = s.step_k / unit_size;
  const Val first = to_index(group_id()) * s.rows + to_index(subgroup_id()) * strip_rows;
  when((subgroup_id() < s.rows / strip_rows) & (first < weights.strips() * strip_rows), [&] {
    weights.rows(to_index(0), first, strip_rows)
        .prefetch(steps.first(split) * units, s.steps_ahead * units, lane_id(), subgroup_size);
  });
}

/// A lane's results for one token: its two output columns.
struct TokenResult {
  Val token;
  Val sums;
};

std::vector<TokenResult> results_of(const Fragments& acc, const RowPair& pair, const Val& block) {
  const Val upper = acc.get(acc.row(pair.slot));
  const Val lower = acc.get(acc.row(pair.slot + 1));
  const Val columns = acc.held().indices();
  std::vector<TokenResult> results;
  for (int i = 0; i < columns.width(); ++i) {
    results.push_back(
        {block + to_index(columns.element(i)), pack({upper.element(i), lower.element(i)})});
  }
  return results;
}

/// Runs the epilogue on a few tokens at a time, whose operands it loads together.
void finish_pair(const GemmEpilogue& epilogue, std::span<const TokenResult> results,
                 const RowPair& pair, const Tokens& tokens) {
  constexpr size_t together = 8;
  const auto site = [&](const Val& token) {
    return epilogue.site(tokens.out_row(token), pair.first, 2, tokens.matrix);
  };
  const GemmEpilogue::Loaded shared = epilogue.preload(site(results[0].token), true);
  for (size_t first = 0; first < results.size(); first += together) {
    const auto some = results.subspan(first, std::min(together, results.size() - first));
    std::vector<std::pair<VectorSite, GemmEpilogue::Loaded>> ready;
    for (const auto& [token, sums] : some) {
      auto& [own, operands] = ready.emplace_back(site(token), shared);
      operands.merge(epilogue.preload(own.only_if(tokens.exists(token))));
    }
    for (size_t i = 0; i < some.size(); ++i) {
      when(tokens.exists(some[i].token),
           [&] { epilogue.finish(ready[i].first, some[i].sums, ready[i].second); });
    }
  }
}

/// The rows of split-K's partials are padded, so a pair is always one aligned store.
void store_partials(const View& partials, std::span<const TokenResult> results, const RowPair& pair,
                    const Tokens& tokens, const Val& split) {
  for (const auto& [token, sums] : results) {
    partials[split * tokens.end + token].store(
        pair.first, sums, {.mask = tokens.exists(token) & (pair.first < partials.extent(1))});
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
  const KSteps steps(k, p, x.extent(-1), step_k);
  const Val split = p.split_k ? to_index(group_id(1)) : to_index(0);
  const Crew& crew = pipeline.crew;
  const int blocks = step_k / block_k;
  Pipeline stages(pipeline);
  const StagedTile x_tile = stages.tile("x_tile", {x.dtype(), Side::right, tokens, block_k});

  let_later_launches_start();
  if (p.rows == Rows::all && steps_ahead > 0) prefetch_first_steps(*this, weights, steps, split);
  wait_for_earlier_launches();
  const Tokens own = Tokens::of_this_group(k, p, weights.matrices(), x.row_count());

  const auto compute_tile = [&](const Val& block) {
    const auto fetch = [&](const Val& step, const Stage& stage) {
      const Val start = (steps.first(split) * blocks + to_index(step)) * block_k;
      if (pipeline.boxes) return stage.load(x_tile, {x, {block, start}});
      const auto row_at = [&](const Val& row) {
        const Val token = block + to_index(row);
        return SourceRow{x.row(own.x_row(token)), own.exists(token)};
      };
      stage.load(x_tile, TileRows{row_at, start});
    };
    stages.job(steps.count(split) * blocks, fetch, [&] {
      Fragments acc(crew, rows, tokens);
      const std::vector<RowPair> pairs = row_pairs_of(acc, weights, own.matrix);
      const Val first = steps.first(split);
      accumulate(*this, acc, weights, pairs, stages, x_tile, x.dtype(), first,
                 first + steps.count(split));
      for (const RowPair& pair : pairs) {
        const std::vector<TokenResult> results = results_of(acc, pair, block);
        p.split_k ? store_partials(epilogue.out(), results, pair, own, split)
                  : finish_pair(epilogue, results, pair, own);
      }
    });
  };
  stages.run([&] { own.for_each_block(tokens, compute_tile); });
}

}  // namespace lanewise::ops::gemm
