// Each layer of a decoder is
//
//   x += attention(rope(Wq n), rope(Wk n), Wv n) Wo      with n = norm(x)
//   x += swiglu(Wgate n, Wup n) Wdown                    with n = norm(x)
//
// or has a mixture of experts for its second line. For one token on a GPU, each call below is one
// launch, which loads its first weights while the launch before it finishes.

#include "models/decoder.h"

#include <lanewise/ops/attention.h>
#include <lanewise/ops/experts.h>
#include <lanewise/ops/gather.h>
#include <lanewise/ops/project_qkv.h>

namespace lanewise::models {
namespace {

Tensor last_rows(const Tensor& x, int axis, int64_t count) {
  return x.slice(axis, x.extent(axis) - count, x.extent(axis));
}

/// Gives the queries, as [1, heads, tokens, size], and puts the keys and values in the cache.
Tensor project(Commands& commands, const Decoder& model, const AttentionWeights& w, const Tensor& x,
               const Place& place, const KvCache& cache) {
  const ModelConfig& config = model.config;
  Tensor q = commands.scratch(x.dtype(), {1, config.heads, x.extent(1), config.head_size});
  project_qkv(commands, x, w.qkv, place.positions, model.rope, cache, q,
              {.norm = w.norm,
               .bias = w.qkv_bias,
               .query_norm = w.query_norm,
               .key_norm = w.key_norm,
               .places = {.lengths = place.length},
               .exact_activations = model.exact_activations});
  return q;
}

void attend(Commands& commands, const Decoder& model, const AttentionWeights& w, const Tensor& q,
            const Place& place, const KvCache& cache, std::optional<int64_t> window,
            const Tensor& x) {
  const Tensor heads = commands.scratch(x.dtype(), {1, q.extent(2), q.extent(1), q.extent(3)});
  attention(commands, q, cache.keys.slice(2, 0, place.bound), cache.values.slice(2, 0, place.bound),
            heads.permuted({0, 2, 1, 3}),
            {.causal = true,
             .window = window,
             .sinks = w.sinks,
             .lengths = place.is_exact ? Tensor() : place.length});
  linear(commands, heads.reshaped({x.extent(0), -1}), w.out.weights, x,
         {.bias = w.out.bias, .residual = x, .exact_activations = model.exact_activations});
}

void feed_forward(Commands& commands, const Decoder& model, const FeedForwardWeights& w,
                  const Tensor& x) {
  const bool exact = model.exact_activations;
  const Tensor hidden = commands.scratch(x.dtype(), {x.extent(0), model.config.mlp_width});
  linear(commands, x, w.gate_up.weights, hidden,
         {.norm = w.norm,
          .bias = w.gate_up.bias,
          .swiglu = model.config.swiglu,
          .exact_activations = exact});
  linear(commands, hidden, w.down.weights, x,
         {.bias = w.down.bias, .residual = x, .exact_activations = exact});
}

void mix_experts(Commands& commands, const Decoder& model, const FeedForwardWeights& w,
                 const Projection& router, const Tensor& x) {
  const ModelConfig& config = model.config;
  const bool exact = model.exact_activations;
  const int64_t tokens = x.extent(0);
  const int64_t k = config.active_experts;
  const Tensor scores = commands.scratch(f32, {tokens, config.experts});
  const Routing chosen{commands.scratch(i32, {tokens, k}), commands.scratch(f32, {tokens, k})};
  linear(commands, x, router.weights, scores,
         {.norm = w.norm, .bias = router.bias, .exact_activations = true});
  route(commands, scores, k, chosen, {.softmax_first = config.softmax_first});

  const auto& gate_up = std::get<PackedWeights>(w.gate_up.weights);
  const auto& down = std::get<PackedWeights>(w.down.weights);
  const Tensor hidden = commands.scratch(x.dtype(), {tokens, k, down.shape().back()});
  const Tensor results = commands.scratch(x.dtype(), {tokens, k, config.width});
  expert_linear(commands, x, gate_up, chosen.experts, hidden,
                {.norm = w.norm,
                 .bias = w.gate_up.bias,
                 .swiglu = config.swiglu,
                 .exact_activations = exact});
  expert_linear(commands, hidden, down, chosen.experts, results,
                {.bias = w.down.bias, .exact_activations = exact});
  combine_experts(commands, results, chosen.weights, x, {.residual = x});
}

}  // namespace

void Decoder::embed(Commands& commands, const Tensor& ids, const Tensor& x) const {
  std::visit([&](const auto& table) { embedding(commands, table, ids, x.at(0, 0)); },
             weights.embeddings);
}

void Decoder::run_layer(Commands& commands, size_t layer, const Tensor& x, const Place& place,
                        const KvCache& cache, int64_t kept) const {
  const auto& [attention, mlp] = weights.layers[layer];
  const Tensor rows = last_rows(x.at(0, 0), 0, kept);
  {
    const Tensor q = project(commands, *this, attention, x, place, cache);
    if (kept == 0) return;
    attend(commands, *this, attention, last_rows(q, 2, kept), place, cache,
           config.layers[layer].window, rows);
  }
  if (mlp.router) return mix_experts(commands, *this, mlp, *mlp.router, rows);
  feed_forward(commands, *this, mlp, rows);
}

void Decoder::unembed(Commands& commands, const Tensor& x, const Tensor& out) const {
  linear(commands, x, weights.unembedding, out,
         {.norm = weights.norm, .exact_activations = exact_activations});
}

void Decoder::unembed_best(Commands& commands, const Tensor& x, const Tensor& out) const {
  linear_argmax(commands, x, weights.unembedding, out,
                {.norm = weights.norm, .exact_activations = exact_activations});
}

}  // namespace lanewise::models
