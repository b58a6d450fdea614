// Quantized GEMM for small batches, on int8 tensor cores (mma.m16n8k32). The integer weights are
// operand A in the layout in which they are packed, and the int8 activations are operand B, so
// nothing is dequantized. Each MMA covers one unit of 32 along K, and the weights' and activations'
// scales are applied to its i32 result.
//
// The subgroups split K between them; see `SubgroupSplitK`.
//
// Launch: along x, a group per `tile.columns()` weight rows. Each group handles all tokens.

#include <deque>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/gemm/int8_activations.h"
#include "ops/gemm/kernels.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops::gemm {
namespace {

/// Units per K step. Four lanes share a fragment row, and each computes the scales of one unit.
constexpr int step_units = unit_shares;
static_assert(padded_units % step_units == 0);

/// What a lane loads in one K step, for its two rows of a strip.
struct StripStep {
  std::vector<Share> shares;
  /// The scales of unit `lane % 4`. Unpacking scales can cost more than the rest of the step, so
  /// the four lanes of a row unpack one unit each, and exchange them by shuffles.
  std::vector<Scaling> own_scalings;

  std::vector<Scaling> scalings(int unit) const {
    const Val lane = (lane_id() & -unit_shares) + unit;
    std::vector<Scaling> fetched;
    for (const auto& [scale, offset] : own_scalings)
      fetched.push_back(
          {shuffle(scale, lane), offset ? std::optional(shuffle(*offset, lane)) : std::nullopt});
    return fetched;
  }
};

/// A lane's four accumulators are (row 0, token 0), (row 0, token 1), (row 1, token 0) and (row 1,
/// token 1). These spread a per-row or per-token pair over them.
Val by_row(const Val& pair) { return swizzle(pair, {0, 0, 1, 1}); }
Val by_token(const Val& pair) { return swizzle(pair, {0, 1, 0, 1}); }

/// One MMA for a unit, and then the scales. A format with a scale per 16 weights takes two MMAs,
/// each with the other half of operand A zeroed.
Val add_unit(const Val& acc, const Share& share, const std::vector<Scaling>& scalings, int zero,
             const Q8Fragment& x) {
  // Adding a small integer to its bits adds it to the float, so the MMA's result needs no
  // int-to-float conversion.
  constexpr float magic = 0x1.8p23F;
  const Val start = bitcast(splat(magic, 4), i32);
  const auto [low, high] = share.quads();
  const Val none = splat(0u, 2);
  const bool by_halves = x.scaled_sums.size() == 2;
  Var total = acc;
  for (size_t group = 0; group < x.scaled_sums.size(); ++group) {
    const Val left = pack({group == 1 ? none : low, by_halves && group == 0 ? none : high});
    const Val dots = bitcast(mma(bitcast(left, u8), bitcast(x.quads, i8), start), f32) - magic;
    const Val x_sums = by_token(x.scaled_sums[group]);
    const Val levels =
        zero == 0 ? dots * by_token(x.scales) : fma(dots, by_token(x.scales), x_sums * -zero);
    const Scaling scaling = scalings.empty() ? Scaling{splat(1.f, 2)} : scalings[group];
    total = fma(by_row(scaling.scale), levels, total);
    if (scaling.offset) total = fma(by_row(*scaling.offset), x_sums, total);
  }
  return total;
}

std::vector<StripStep> load_step(const Int8Gemm& s, const PackedView& weights,
                                 const std::vector<PackedRows>& strips, const Val& step) {
  const Val share = lane_id() % unit_shares;
  const Val first = step * step_units;
  std::vector<StripStep> loaded;
  for (const PackedRows& rows : strips) {
    StripStep& strip = loaded.emplace_back();
    for (int unit = 0; unit < step_units; ++unit)
      strip.shares.push_back(rows.load_share(weights.place_of(first + unit), share));
    for (const Scaling& scaling : rows.load_scalings(weights.place_of(first + to_index(share))))
      strip.own_scalings.push_back(scaling);
    if (s.prefetches)
      rows.prefetch(first + s.tile.subgroups * step_units, step_units, lane_id(), subgroup_size);
  }
  return loaded;
}

void add_step(const Int8Gemm& s, std::deque<Var>& all, const View& x_q8, int zero,
              const std::vector<StripStep>& strips, const Val& step) {
  const bool by_halves = strips[0].own_scalings.size() == 2;
  // Without a barrier, ptxas sinks each load to its use, and the loads no longer overlap.
  if (!s.preloads_x) subgroup_barrier();
  std::vector<Q8Fragment> blocks;
  for (int i = 0; i < step_units * s.tile.blocks; ++i)
    blocks.push_back(Q8Fragment::load(x_q8[i % s.tile.blocks],
                                      step * step_units + i / s.tile.blocks, by_halves));
  if (s.preloads_x) subgroup_barrier();
  for (int i = 0; i < step_units * s.tile.strips; ++i) {
    const int unit = i / s.tile.strips;
    const StripStep& strip = strips[i % s.tile.strips];
    const std::vector<Scaling> scalings = strip.scalings(unit);
    for (int block = 0; block < s.tile.blocks; ++block) {
      Var& acc = all[i % s.tile.strips * s.tile.blocks + block];
      acc = add_unit(acc, strip.shares[unit], scalings, zero, blocks[unit * s.tile.blocks + block]);
    }
  }
}

}  // namespace

void Int8Gemm::trace(Kernel& k, const Spec& p) const {
  k.threads(tile.subgroups * subgroup_size);
  k.resident_groups(resident_groups);
  k.describe_launch(
      fmt::format("Along x, a group for each {} rows of the weights, for {} tokens or fewer.",
                  tile.columns(), tile.tokens()));
  const PackedView weights(k, p.format.value());
  const View x_q8 = k.in("x_q8", i32, {.rank = 2, .alignment = 16});
  const GemmEpilogue epilogue(k, p.epilogue);
  const Val column = to_index(group_id()) * tile.columns();
  std::vector<PackedRows> rows;
  for (int strip = 0; strip < tile.strips; ++strip) {
    const Val first = column + to_index(SubgroupSplitK::weight_row(strip));
    rows.push_back(
        weights.rows(to_index(0), min(first, weights.strips() * strip_rows - 2), 2, cache));
  }
  std::deque<Var> acc = tile.zeros();

  let_later_launches_start();
  const Val own = to_index(subgroup_id());
  const std::vector<StripStep> early = load_step(*this, weights, rows, own);
  wait_for_earlier_launches();
  const Val steps = ceil_div(weights.units(), step_units);
  when(own < steps, [&] { add_step(*this, acc, x_q8, weights.zero(), early, own); });
  for (const Val step : range(own + tile.subgroups, steps, tile.subgroups).unguarded().unrolled(1))
    add_step(*this, acc, x_q8, weights.zero(), load_step(*this, weights, rows, step), step);
  tile.finish(epilogue, {to_index(0), column, epilogue.out().row_count()}, acc);
}

}  // namespace lanewise::ops::gemm
