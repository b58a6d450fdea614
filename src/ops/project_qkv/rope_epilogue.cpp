// The epilogue of a product whose output rows are each a token's Q, K and V, concatenated. It
// applies RoPE with interleaved pairs to Q and K, stores Q, and appends K and V to the KV cache.
// Its results have the same bits as those of norm_rope_kernel.cpp after a product without it.

#include <lanewise/dsl.h>

#include "ops/project_qkv/kernels.h"

namespace lanewise::ops {
namespace {

/// A site's place among the tokens, and among the heads of Q, K and V.
struct QkvPlace {
  QkvPlace(const gemm::Site& site, const gemm::StepInputs& in)
      : tokens(in.view("positions").extent(1)),
        sequence(site.row() / tokens),
        token(site.row() - sequence * tokens),
        size(in.view("keys").extent(3)),
        skipped(to_index(in.scalar("first_column"))),
        head((skipped + site.run_column()) / size),
        element(skipped + site.column() - head * size),
        pair(site.pairs(element).first >> 1),
        has_turns(pair < in.view("turns").size()) {}

  Val tokens;  ///< In each sequence.
  Val sequence;
  Val token;
  Val size;  ///< Of a head.
  Val skipped;
  Val head;
  Val element;  ///< In its head, as is `pair`.
  Val pair;
  Val has_turns;
};

std::vector<Val> load_rotation(const gemm::Site& site, const gemm::StepInputs& in) {
  const QkvPlace at(site, in);
  return {site.gather(in.view("positions")[at.sequence], at.token, Val(true)),
          site.gather(in.view("places")[at.sequence], at.token, Val(true)),
          site.gather(in.view("turns"), at.pair, at.has_turns)};
}

Val rotate_and_append(const gemm::Site& site, const Val& sums, const gemm::StepInputs& in) {
  const QkvPlace at(site, in);
  const View& queries = in.view("queries");
  const View& keys = in.view("keys");
  const Val key_head = at.head - queries.extent(1);
  const Val is_value = key_head >= keys.extent(1);
  const Val pair_is_value = is_value.width() == 1 ? is_value : site.pairs(is_value).first;

  const Angles angles(in.operands[0], in.operands[2], in.scalar("magnitude"));
  const Val rounded = cast(cast(sums, queries.dtype()), f32);
  const Val result =
      site.interleave(angles.rotate(site.pairs(rounded), at.has_turns & !pair_is_value));

  site.scatter(queries, {at.sequence, at.head, at.token, at.element}, result,
               site.exists() & (key_head < 0));
  const Val is_first = at.skipped + site.column().element(0) == 0;
  const CachePlace place =
      find_cache_place(static_cast<CacheForm>(in.step.choice), keys, in.operands[1], at.sequence,
                       at.tokens - at.token, is_first);
  const Val is_cached = site.exists() & place.is_written & (key_head >= 0);
  const std::vector<Val> slot{place.page, key_head - select(is_value, keys.extent(1), 0),
                              place.slot, at.element};
  site.scatter(keys, slot, result, is_cached & !is_value);
  site.scatter(in.view("values"), slot, result, is_cached & is_value);
  return result;
}

}  // namespace

void add_rope_epilogue(gemm::Args& args, const QkvTarget& target, int64_t first_column) {
  using gemm::Role;
  args.add({.apply = rotate_and_append,
            .preload = load_rotation,
            .stores = true,
            .choice = static_cast<int>(target.form)});
  args.add_tensor("positions", Role::input, target.positions);
  args.add_tensor("places", Role::input, target.places);
  args.add_tensor("turns", Role::input, target.rotation.turns);
  args.add_scalar("magnitude", target.rotation.magnitude);
  args.add_scalar("first_column", first_column);
  args.add_tensor("queries", Role::output, target.queries);
  args.add_tensor("keys", Role::output, target.cache.keys);
  args.add_tensor("values", Role::output, target.cache.values);
}

}  // namespace lanewise::ops
