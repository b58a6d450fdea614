#include "engine/scores.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <lanewise/ops/gather.h>
#include <lanewise/ops/softmax.h>
#include <lanewise/ops/topk.h>

#include "models/loaded.h"

namespace lanewise::engine {

Scores::Scores(Model model, std::span<const Token> tokens, int64_t count, int64_t top)
    : model_(std::move(model)),
      first_(std::ssize(tokens) - 1 - count),
      top_(std::min(top, model_.config().vocabulary)),
      tokens_(Tensor::from(model_.device(), tokens.last(count), {count, 1})),
      logprobs_(Tensor::empty(model_.device(), f32, {count, 1})),
      top_ids_(Tensor::empty(model_.device(), i32, {count, top_})),
      top_logprobs_(Tensor::empty(model_.device(), f32, {count, top_})) {}

Scoring Scores::scoring() const {
  return {first_, [*this](Commands& commands, const Tensor& rows, int64_t position) {
            record(commands, rows, position);
          }};
}

void Scores::record(Commands& commands, const Tensor& rows, int64_t position) const {
  const models::Loaded& loaded = model_.loaded();
  const int64_t end = std::min(position + rows.extent(0), first_ + tokens_.extent(0));
  for (int64_t at = position; at < end; at += loaded.sizes.scored_rows) {
    const int64_t count = std::min(loaded.sizes.scored_rows, end - at);
    const auto own = [&](const Tensor& all) {
      return all.slice(0, at - first_, at - first_ + count);
    };
    const Tensor scores = commands.scratch(f32, {count, model_.config().vocabulary});
    loaded.decoder.lm_head(commands, rows.slice(0, at - position, at - position + count), scores);
    log_softmax(commands, scores, scores);
    gather(commands, scores, own(tokens_), 1, own(logprobs_));
    if (top_ > 0) topk(commands, scores, top_, {own(top_logprobs_), own(top_ids_)});
  }
}

void Scores::emit_to(const Reply::Emit& emit) const {
  try {
    const std::vector<Token> tokens = tokens_.to_vector<Token>();
    const std::vector<float> own = logprobs();
    const std::vector<Token> ids = top_ids_.to_vector<Token>();
    const std::vector<float> others = top_logprobs_.to_vector<float>();
    for (int64_t i = 0; i < std::ssize(tokens); ++i) {
      if (std::isnan(own[i]))
        throw bad_logits_error(model_, fmt::format("after {} tokens", first_ + i + 1));
      TokenLogprobs entry{own[i]};
      for (int64_t j = i * top_; j < (i + 1) * top_; ++j) entry.top.emplace_back(ids[j], others[j]);
      emit(ReplyPiece{.token = tokens[i], .logprobs = std::move(entry)});
    }
    emit(ReplyPiece{.stop_reason = StopReason::max_tokens});
  } catch (const std::exception&) {
    emit(std::current_exception());
  }
}

}  // namespace lanewise::engine
