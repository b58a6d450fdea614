// Values that come from other lanes.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

bool has_short_subgroup(const Generator& g) { return g.plan.shape.threads % subgroup_size != 0; }

/// The result is agreed on as widely as the lane is, but never beyond the subgroup.
Val from_any_lane(Generator& g, const Val& value, const Want& want) {
  const Want lane = want.scalar(i32).agreed(any_agreement(g, want.agreement));
  if (!has_short_subgroup(g)) return shuffle(value, expression(g, lane));
  const Val existing = number_below(g, lane, lane_count());
  return shuffle(value, existing + g.dice.pick({0, 0, 32, -64}));
}

Val from_nearby_lane(Generator& g, const Val& value, const Want& want) {
  const Val distance = g.dice.one_in(2)
                           ? constant(g, i32, g.dice.pick({0, 1, 2, 3, 8, 16, 21, 31}))
                           : number_below(g, want.as(i32).agreed(any_agreement(g)), subgroup_size);
  if (g.dice.one_in(3)) return shuffle_up(value, distance);
  const bool is_xor = g.dice.one_in(2);
  const Val moved = is_xor ? shuffle_xor(value, distance) : shuffle_down(value, distance);
  if (!has_short_subgroup(g)) return moved;
  const Val source = is_xor ? lane_id() ^ distance : lane_id() + distance;
  return select((source < lane_count()) | (source >= subgroup_size), moved, value);
}

Val vote(Generator& g, const Want& want) {
  const Val votes = condition(g, want.agreed(any_agreement(g)));
  if (want.dtype != boolean) return ballot(votes);
  return g.dice.one_in(2) ? subgroup_any(votes) : subgroup_all(votes);
}

Val matching_lanes(Generator& g, const Want& want) {
  const DType dtype = g.dice.pick({i32, u32, i64, u64});
  const Val key = number_below(g, want.as(dtype), 5);
  return match(key << g.dice.pick({0, 30}));
}

}  // namespace

Val lane_count() { return min(group_size() - subgroup_id() * subgroup_size, subgroup_size); }

Val across_lanes(Generator& g, const Want& want) {
  if (want.agreement == Agreement::group) return shuffle(expression(g, want), 0);
  const bool may_differ = want.agreement == Agreement::none;
  if (g.dice.one_in(6)) return fitted(g, vote(g, want), want);
  if (may_differ && g.dice.one_in(16)) return fitted(g, matching_lanes(g, want), want);
  const Val value = expression(g, want.agreed(Agreement::none));
  if (g.dice.one_in(4)) return subgroup_reduce(value, any_combine(g.dice, want.dtype));
  if (may_differ && !g.dice.one_in(3)) return from_nearby_lane(g, value, want);
  return from_any_lane(g, value, want);
}

}  // namespace lanewise::differential
