#include "models/stepper.h"

#include <algorithm>
#include <utility>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/sample.h>

#include "base/arithmetic.h"

namespace lanewise::models {

Stepper::Stepper(const Loaded& model, Sequence& sequence)
    : model_(model),
      sequence_(sequence),
      token_(Tensor::zeros(model.sizes.device, i32, {1})),
      place_(Tensor::zeros(model.sizes.device, i32, {2})),
      seed_(Tensor::zeros(model.sizes.device, u64, {1})) {}

void Stepper::reset(int64_t length, const Sampling& sampling, uint64_t seed) {
  if (std::exchange(sampling_, sampling) != sampling) graph_.reset();
  seed_.write<uint64_t>()[0] = seed;
  const Mapping<int32_t> place = place_.write<int32_t>();
  place[0] = static_cast<int32_t>(length - 1);
  place[1] = static_cast<int32_t>(length);
}

void Stepper::record_choice(const Tensor& row) {
  Commands& commands = sequence_.commands();
  const Tensor& ids = sequence_.ids();
  const float temperature = sampling_.temperature.value_or(0);
  const float penalty = sampling_.repetition_penalty.value_or(1);
  if (temperature == 0 && penalty == 1) {
    model_.decoder.unembed_best(commands, row, token_);
  } else {
    const Tensor logits = commands.scratch(f32, {1, model_.decoder.config.vocabulary});
    model_.decoder.unembed(commands, row, logits);
    // With the position as the counter, a reply does not depend on how much was in the cache.
    sample(commands, logits, token_,
           {.temperature = temperature,
            .top_k = sampling_.top_k.value_or(0),
            .top_p = sampling_.top_p.value_or(1),
            .min_p = sampling_.min_p.value_or(0),
            .repetition_penalty = penalty,
            .prompt_ids = penalty != 1 ? ids : Tensor(),
            .seed = seed_,
            .offset = place_.slice(0, 0, 1)});
  }

  static const Formula append([](const Val& id, const Val& position, const Val& end,
                                 const Val& token) { return select(position == end, token, id); },
                              {.name = "append_token"});
  const Tensor positions = sequence_.counting().slice(0, 0, ids.size());
  elementwise(commands, append, {ids, positions, place_.slice(0, 1, 2), token_}, ids);
  binary(commands, Binary::add, place_, 1, place_);
}

void Stepper::record_step(int64_t bound) {
  Commands& commands = sequence_.commands();
  const Decoder& decoder = model_.decoder;
  const Place place{place_.slice(0, 0, 1), place_.slice(0, 1, 2), bound};
  const Tensor x = commands.scratch(decoder.dtype, {1, 1, decoder.config.width});
  decoder.embed(commands, token_, x);
  for (size_t layer = 0; layer < sequence_.caches().size(); ++layer)
    decoder.run_layer(commands, layer, x, place, sequence_.caches()[layer], 1);
  record_choice(x.at(0, 0));
}

int64_t Stepper::bound_for(int64_t length) const {
  // Attention shares out the keys up to the bound, so that stays within an eighth of the length.
  const int64_t grain = std::max<int64_t>(ceil_power_of_two(length) / 16, 256);
  return std::min(round_up(length, grain), sequence_.capacity());
}

int64_t Stepper::prepare() {
  const int64_t bound = bound_for(sequence_.length() + 1);
  if (!graph_ || graph_bound_ != bound) {
    graph_.reset();
    sequence_.commands().all_or_nothing([&] { record_step(bound); });
    graph_.emplace(sequence_.commands());
    graph_bound_ = bound;
  }
  return bound - sequence_.length();
}

std::vector<Token> Stepper::run(Token token, int64_t steps) {
  steps = std::min(steps, prepare());
  for (int64_t i = 0; graph_ && i < steps; ++i) graph_->replay();
  const int64_t first = sequence_.length() + 1;
  std::vector<Token> tokens = sequence_.ids().slice(0, first, first + steps).to_vector<Token>();
  for (const Token next : tokens) sequence_.note(std::exchange(token, next));
  return tokens;
}

}  // namespace lanewise::models
