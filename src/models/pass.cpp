#include "models/pass.h"

#include <lanewise/ops/gather.h>

namespace lanewise::models {

bool Pass::drops_rows(int64_t layer) const {
  return layer + 1 == std::ssize(in_.caches) && in_.batch.kept.defined();
}

Tensor Pass::gather_kept(const Tensor& all, int axis) {
  Dims shape = all.shape();
  shape[axis] = in_.batch.kept.size();
  Dims strides = shape;
  for (int i = 0; i < all.rank(); ++i) strides[i] = i == axis ? 1 : 0;
  Tensor kept = commands_.scratch(all.dtype(), shape);
  gather(commands_, all, in_.batch.kept.strided(shape, strides), axis, kept);
  return kept;
}

Tensor Pass::project(int64_t layer, const Tensor& x, const std::vector<Weights>& qkv, int64_t heads,
                     const RopeTable& rope, ProjectQkvOptions options) {
  if (layer >= in_.first_skipped) return {};
  if (layer > 0 && in_.between_layers) in_.between_layers(layer);
  const KvCache& cache = in_.caches[layer];
  const int64_t tokens = x.extent(0);
  Tensor queries = commands_.scratch(x.dtype(), {1, heads, tokens, cache.keys.extent(-1)});
  options.places = {.slots = in_.batch.slots[in_.places[layer].group].reshaped({1, tokens})};
  project_qkv(commands_, x.reshaped({1, tokens, -1}), qkv, in_.batch.positions, rope, cache,
              queries, options);
  return queries;
}

Tensor Pass::kept_rows(int64_t layer, const Tensor& x) {
  if (layer >= in_.first_skipped) return x.slice(0, 0, 0);
  return drops_rows(layer) ? gather_kept(x, 0) : x;
}

Tensor Pass::attend(int64_t layer, const Tensor& queries, AttentionOptions options) {
  const KvCache& cache = in_.caches[layer];
  const Tensor q = drops_rows(layer) ? gather_kept(queries, 2) : queries;
  const Tensor heads = commands_.scratch(q.dtype(), {1, q.extent(2), q.extent(1), q.extent(3)});
  const Tensor out = heads.permuted({0, 2, 1, 3});
  options.causal = true;
  options.finite_padding = commands_.device().target().simt;
  int64_t first = 0;
  for (const BatchSpan& span : drops_rows(layer) ? in_.batch.kept_spans : in_.batch.spans) {
    const auto rows_of = [&](const Tensor& all) {
      const Tensor own = all.slice(2, first, first + span.rows);
      return span.queries.starts.defined() ? own : own.permuted({2, 1, 0, 3});
    };
    options.packed_queries = span.queries;
    options.lengths = span.lengths;
    options.pages = span.pages[in_.places[layer].group];
    attention(commands_, rows_of(q), cache.keys, cache.values, rows_of(out), options);
    first += span.rows;
  }
  return heads.reshaped({q.extent(2), -1});
}

}  // namespace lanewise::models
