#include "models/pass.h"

namespace lanewise::models {

int64_t Pass::first_kept(int64_t layer) const {
  return layer + 1 == std::ssize(in_.caches) ? in_.ids.size() - in_.kept : 0;
}

Tensor Pass::project(int64_t layer, const Tensor& x, const std::vector<Weights>& qkv, int64_t heads,
                     const RopeTable& rope, ProjectQkvOptions options) {
  if (layer > 0 && in_.between_layers) in_.between_layers(layer);
  const KvCache& cache = in_.caches[layer];
  const int64_t tokens = x.extent(0);
  Tensor queries = commands_.scratch(x.dtype(), {1, heads, tokens, cache.keys.extent(-1)});
  options.places = {.lengths = in_.place.length};
  project_qkv(commands_, x.reshaped({1, tokens, -1}), qkv, in_.place.positions, rope, cache,
              queries, options);
  return queries;
}

Tensor Pass::kept_rows(int64_t layer, const Tensor& x) const {
  return x.slice(0, first_kept(layer), x.extent(0));
}

Tensor Pass::attend(int64_t layer, const Tensor& queries, AttentionOptions options) {
  const KvCache& cache = in_.caches[layer];
  const TokenPositions& place = in_.place;
  const Tensor q = queries.slice(2, first_kept(layer), queries.extent(2));
  const Tensor heads = commands_.scratch(q.dtype(), {1, q.extent(2), q.extent(1), q.extent(3)});
  options.causal = true;
  options.lengths = place.is_exact ? Tensor() : place.length;
  attention(commands_, q, cache.keys.slice(2, 0, place.bound),
            cache.values.slice(2, 0, place.bound), heads.permuted({0, 2, 1, 3}), options);
  return heads.reshaped({q.extent(2), -1});
}

}  // namespace lanewise::models
