// The epilogue of a GEMV whose one output row is a token's Q, K and V, concatenated. It applies
// RoPE with interleaved pairs to Q and K, stores Q, and appends K and V to the KV cache. A site
// must lie within one head.

#include <lanewise/dsl.h>

#include "ops/project_qkv/kernels.h"

namespace lanewise::ops {
namespace {

/// A site's place among the columns of Q, K and V.
struct HeadColumns {
  HeadColumns(const gemm::Site& site, const gemm::StepInputs& in)
      : size(in.view("keys").extent(3)),
        first(to_index(in.scalar("first_column")) + site.first_column()),
        offsets(site.column() - site.first_column()),
        pair((site.pairs(offsets).first >> 1) + first % size / 2),
        has_turns(pair < in.view("turns").size()) {}

  Val size;  ///< Of a head.
  Val first;
  Val offsets;
  Val pair;  ///< Each pair's number in its head.
  Val has_turns;
};

std::vector<Val> load_rotation(const gemm::Site& site, const gemm::StepInputs& in) {
  const HeadColumns at(site, in);
  return {site.gather(in.view("position"), Val(0), Val(true)),
          site.gather(in.view("place"), Val(0), Val(true)),
          site.gather(in.view("turns"), at.pair, at.has_turns)};
}

Val rotate_and_append(const gemm::Site& site, const Val& values, const gemm::StepInputs& in) {
  const HeadColumns at(site, in);
  const View& keys = in.view("keys");
  const Val key_columns = keys.extent(1) * at.size;
  const Val past_queries = at.first - in.view("queries").extent(0);
  const Val is_value = past_queries >= key_columns;

  const Angles angles(in.operands[0], in.operands[2], in.scalar("magnitude"));
  const Val result = site.interleave(angles.rotate(site.pairs(values), at.has_turns & !is_value));

  site.scatter(in.view("queries"), {at.first + at.offsets}, result, past_queries < 0);
  const CachePlace place =
      find_cache_place(static_cast<CacheForm>(in.step.choice), keys, in.operands[1], to_index(0),
                       to_index(1), past_queries == 0);
  const Val head = (past_queries - select(is_value, key_columns, 0)) / at.size;
  const std::vector<Val> slot{place.page, head, place.slot, at.first % at.size + at.offsets};
  site.scatter(keys, slot, result, (past_queries >= 0) & !is_value & place.is_written);
  site.scatter(in.view("values"), slot, result, is_value & place.is_written);
  return result;
}

}  // namespace

void add_rope_epilogue(gemm::Args& args, const QkvTarget& target, int64_t first_column) {
  using gemm::Role;
  args.add({.apply = rotate_and_append,
            .preload = load_rotation,
            .stores = true,
            .choice = static_cast<int>(target.form)});
  args.add_tensor("position", Role::input, target.position);
  args.add_tensor("place", Role::input, target.place);
  args.add_tensor("turns", Role::input, target.rotation.turns);
  args.add_scalar("magnitude", target.rotation.magnitude);
  args.add_scalar("first_column", first_column);
  args.add_tensor("queries", Role::output, target.queries);
  args.add_tensor("keys", Role::output, target.cache.keys);
  args.add_tensor("values", Role::output, target.cache.values);
}

}  // namespace lanewise::ops
