#include "models/decode_graph.h"

#include <algorithm>
#include <utility>

#include <lanewise/dsl.h>
#include <lanewise/ops/argmax.h>
#include <lanewise/ops/sample.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/lasting.h"

namespace lanewise::models {
namespace {

/// The last kernel of a step, launched as one thread: it appends the token and advances the
/// position. Bad logits are reported as `no_token` in the ids, which the host reads anyway.
void append_token(Kernel& k) {
  const View ids = k.inout("ids", i32);
  const View place = k.inout("place", i32);
  const View token = k.in("token", i32);
  const View best = k.in("best", f32);
  k.threads(1);
  let_later_launches_start();
  wait_for_earlier_launches();
  const Val end = place.load(1);
  ids.store(end, select(is_finite(best.load(0)), token.load(0), no_token));
  place.store(0, end);
  place.store(1, end + 1);
}

}  // namespace

void fail_on_logits(const Model& model, std::string_view where) {
  const bool may_overflow = model.dtype() == f16;
  const bool suppresses = !model.config().suppressed_tokens.empty();
  fail(ErrorCode::bad_format,
       "the model's logits are NaN or infinite {}; its weights may be damaged{}{}", where,
       suppresses ? ", or it suppresses every token that could follow" : "",
       may_overflow ? ", or its activations overflowed f16, so try the dtype bf16 or f32" : "");
}

DecodeGraph::DecodeGraph(const Loaded& model, Sequence& sequence)
    : model_(model),
      sequence_(sequence),
      token_(Tensor::zeros(model.sizes.device, i32, {1})),
      place_(Tensor::zeros(model.sizes.device, i32, {2})),
      seed_(Tensor::zeros(model.sizes.device, u64, {1})),
      suppression_(model.decoder.config, model.sizes.device) {}

void DecodeGraph::reset(int64_t length, const Sampling& sampling, uint64_t seed,
                        std::span<const Token> stop_tokens) {
  suppression_.reset(length, stop_tokens);
  if (std::exchange(sampling_, sampling) != sampling) graph_.reset();
  seed_.write<uint64_t>()[0] = seed;
  const Mapping<int32_t> place = place_.write<int32_t>();
  place[0] = static_cast<int32_t>(length - 1);
  place[1] = static_cast<int32_t>(length);
}

void DecodeGraph::record_sampling(const Tensor& row, const Tensor& best) {
  Commands& commands = sequence_.commands();
  const float temperature = sampling_.temperature.value_or(0);
  const float penalty = sampling_.repetition_penalty.value_or(1);
  const bool is_greedy = temperature == 0 && penalty == 1;
  if (is_greedy && !suppression_.is_used())
    return model_.decoder.lm_head_argmax(commands, row, {token_, best});

  const Tensor logits = commands.scratch(f32, {1, model_.decoder.config.vocabulary});
  model_.decoder.lm_head(commands, row, logits);
  suppression_.apply(commands, logits, place_.slice(0, 1, 2));
  argmax(commands, logits, {is_greedy ? token_ : Tensor(), best}, {.axis = -1});
  if (is_greedy) return;
  // The position is the random generator's counter, so a reply does not depend on how much of the
  // prompt was cached.
  sample(commands, logits, token_,
         {.temperature = temperature,
          .top_k = sampling_.top_k.value_or(0),
          .top_p = sampling_.top_p.value_or(1),
          .min_p = sampling_.min_p.value_or(0),
          .repetition_penalty = penalty,
          .prompt_ids = penalty != 1 ? sequence_.ids() : Tensor(),
          .seed = seed_,
          .offset = place_.slice(0, 0, 1)});
}

void DecodeGraph::record_next_token(const Tensor& row) {
  static const KernelDef& append = lasting(define_kernel("append_token", append_token));
  Commands& commands = sequence_.commands();
  const Tensor best = commands.scratch(f32, {1});
  record_sampling(row, best);
  commands.launch(append, {},
                  {{"ids", sequence_.ids()}, {"place", place_}, {"token", token_}, {"best", best}});
}

void DecodeGraph::record_step(int64_t bound) {
  Commands& commands = sequence_.commands();
  const Decoder& decoder = model_.decoder;
  const TokenPositions place{place_.slice(0, 0, 1), place_.slice(0, 1, 2), bound};
  const Tensor x = commands.scratch(decoder.dtype, {1, decoder.config.width});
  Pass pass(commands, {token_, x, place, sequence_.caches()});
  record_next_token(decoder.forward(pass));
}

int64_t DecodeGraph::bound_for(int64_t length) const {
  // Split-KV divides the keys up to the bound, and splits past the real length idle. So the bound
  // stays within an eighth of the length, or within 256.
  const int64_t grain = std::max<int64_t>(ceil_power_of_two(length) / 16, 256);
  return std::min(round_up(length, grain), sequence_.capacity());
}

int64_t DecodeGraph::prepare() {
  const int64_t bound = bound_for(sequence_.length() + 1);
  if (!graph_ || graph_bound_ != bound) {
    graph_.reset();
    sequence_.commands().all_or_nothing([&] { record_step(bound); });
    graph_.emplace(sequence_.commands());
    graph_bound_ = bound;
  }
  return bound - sequence_.length();
}

std::vector<Token> DecodeGraph::run(Token token, int64_t steps) {
  steps = std::min(steps, prepare());
  for (int64_t i = 0; graph_ && i < steps; ++i) graph_->replay();
  const int64_t first = sequence_.length() + 1;
  std::vector<Token> tokens = sequence_.ids().slice(0, first, first + steps).to_vector<Token>();
  const auto bad = std::ranges::find(tokens, no_token);
  for (const Token next : std::span(tokens.begin(), bad))
    sequence_.append(std::exchange(token, next));
  if (bad != tokens.end()) tokens.erase(bad + 1, tokens.end());
  return tokens;
}

}  // namespace lanewise::models
