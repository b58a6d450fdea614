// Weights times many tokens, on the matrix units. The weights are the left factor, which a unit can
// take from registers: each lane decodes its own share straight from memory, and only the tokens go
// through the pipeline. The sums are then the transpose of the result.
//
// A lane's two rows of a band stand for adjacent rows of the strip. So one load serves both, and a
// gate meets its up.

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "ops/linear/kernels.h"
#include "ops/linear/output.h"
#include "ops/linear/tokens.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops {
namespace {

/// The two rows of the weights that a lane has in one band.
struct Band {
  int slot;
  Val first;
  PackedRows rows;
};

std::vector<Band> bands_of(const Fragments& sums, const PackedView& weights, const Val& matrix) {
  std::vector<Band> bands;
  for (int slot = 0; slot < sums.slots(); slot += 2) {
    const Val upper = sums.row(slot).index;
    const Val first = to_index(group_id()) * sums.rows() + to_index(upper + (upper & 7));
    const Val real = min(first, weights.strips() * strip_rows - 2);
    bands.push_back({slot, first, weights.rows(matrix, real, 2)});
  }
  return bands;
}

/// Past the end of a row it repeats weights, which meet zeros.
void decode(Fragments& factor, const PackedView& weights, const Band& band, const Val& step) {
  const int units = factor.columns() / unit_size;
  const Val share = factor.held().indices().element(0) >> 1;
  std::array<std::vector<Val>, 2> rows;
  for (int unit = 0; unit < units; ++unit) {
    const UnitPlace place = weights.place_in_step(step, units, unit);
    const Share codes = band.rows.load_share(place, share);
    for (const Val& both : codes.weights(band.rows.load_scalings(place))) {
      for (const int i : {0, 1}) rows.at(i).push_back(both.element(i));
    }
  }
  for (const int i : {0, 1})
    factor.set(factor.row(band.slot + i), cast(pack(rows.at(i)), factor.dtype()));
}

class DecodingProduct {
 public:
  DecodingProduct(Kernel& k, const DecodingSpec& spec)
      : s_(spec),
        weights_(k, s_.linear.format),
        x_(k.in("x", s_.linear.x.dtype, s_.linear.x.spec(s_.linear.x_rank))),
        pairing_(k, s_.linear),
        output_(k, s_.linear),
        all_steps_(ceil_div(x_.extent(-1), s_.depth)),
        part_(s_.splits ? to_index(group_id(1)) : to_index(0)),
        part_steps_(s_.splits ? k.scalar("part_steps", s_.linear.index_type) : all_steps_),
        pipeline_(s_.pipeline),
        x_tile_(pipeline_.tile("x_tile", {x_.dtype(), Side::right, s_.tokens, s_.depth})) {}

  void run() {
    let_later_launches_start();
    const bool knows_matrix = s_.linear.pairing == Pairing::dense;
    if (knows_matrix) prefetch_first_steps(to_index(0));
    wait_for_earlier_launches();
    const Tokens tokens = Tokens::of_this_group(pairing_, weights_.matrices(), x_.row_count());
    pipeline_.run([&] {
      tokens.for_each_block(s_.tokens, [&](const Val& block) {
        pipeline_.job(
            steps(),
            [&](const Val& step, const Stage& stage) { fetch(tokens, block, step, stage); },
            [&] { multiply(tokens, block); });
      });
    });
  }

 private:
  Val first_step() const { return part_ * part_steps_; }
  Val steps() const { return min(part_steps_, all_steps_ - first_step()); }
  int step_units() const { return s_.depth / unit_size; }

  void prefetch_first_steps(const Val& matrix) const {
    if (s_.steps_ahead == 0) return;
    const Val first = to_index(group_id()) * s_.rows + to_index(subgroup_id()) * strip_rows;
    when((subgroup_id() < s_.rows / strip_rows) & (first < weights_.strips() * strip_rows), [&] {
      weights_.rows(matrix, first, strip_rows)
          .prefetch(first_step() * step_units(), s_.steps_ahead * step_units(), lane_id(),
                    subgroup_size);
    });
  }

  void fetch(const Tokens& tokens, const Val& block, const Val& step, const Stage& stage) const {
    const Val start = (first_step() + to_index(step)) * s_.depth;
    if (s_.pipeline.boxes) return stage.load(x_tile_, {x_, {block, start}});
    const auto row_at = [&](const Val& row) {
      const Val token = block + to_index(row);
      return SourceRow{x_.row(tokens.x_row(token)), tokens.exists(token)};
    };
    stage.load(x_tile_, TileRows{row_at, start});
  }

  void multiply(const Tokens& tokens, const Val& block) {
    const Crew& crew = s_.pipeline.crew;
    Fragments sums(crew, s_.rows, s_.tokens);
    const std::vector<Band> bands = bands_of(sums, weights_, tokens.matrix());
    for (const Val step : range(first_step(), first_step() + steps()).unrolled(1)) {
      Fragments factor(crew, s_.rows, s_.depth, crew.factor_dtype(x_.dtype()));
      for (const Band& band : bands) {
        if (s_.steps_ahead > 0)
          band.rows.prefetch((step + s_.steps_ahead) * step_units(), step_units(), lane_id(),
                             subgroup_size);
        decode(factor, weights_, band, step);
      }
      pipeline_.step([&](const Stage& stage) {
        add_product(sums, factor, stage[x_tile_]);
        finish_products(sums);
      });
    }
    for (const Band& band : bands) store(sums, band, tokens, block);
  }

  void store(const Fragments& sums, const Band& band, const Tokens& tokens,
             const Val& block) const {
    const std::optional<Val> bias = output_.load_bias(tokens.matrix(), band.first, 2, part_ == 0);
    const Val upper = sums.get(sums.row(band.slot));
    const Val lower = sums.get(sums.row(band.slot + 1));
    const Val columns = sums.held().indices();
    for (int i = 0; i < columns.width(); ++i) {
      const Val token = block + to_index(columns.element(i));
      when(tokens.exists(token), [&] {
        output_.store(pack({upper.element(i), lower.element(i)}), bias,
                      part_ * x_.row_count() + tokens.out_row(token), band.first);
      });
    }
  }

  const DecodingSpec& s_;
  PackedView weights_;
  View x_;
  PairingViews pairing_;
  LinearOutput output_;
  Val all_steps_;
  Val part_;
  Val part_steps_;
  Pipeline pipeline_;
  StagedTile x_tile_;
};

void linear_by_tiles(Kernel& k, const DecodingSpec& s) {
  k.index_type(s.linear.index_type);
  k.describe_launch(fmt::format(
      "Along x, a group for each {} rows of the weights. Along z, up to one for each {} tokens.",
      s.rows, s.tokens));
  k.variant("splits", s.splits);
  k.variant("grouped", s.linear.pairing == Pairing::grouped);
  DecodingProduct(k, s).run();
}

}  // namespace

KernelDef decoding_kernel(const DecodingSpec& spec) {
  return define_kernel("linear_by_tiles", linear_by_tiles, spec);
}

}  // namespace lanewise::ops
