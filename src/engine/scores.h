#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <lanewise/models/model.h>

#include "engine/reply.h"

namespace lanewise::engine {

/// The log-probabilities of a sequence's own tokens. They stay on the device until they are read.
class Scores {
 public:
  /// For the last `count` tokens, with the `top` likeliest tokens in the place of each.
  Scores(Model model, std::span<const Token> tokens, int64_t count, int64_t top);

  /// For the sequence of those tokens.
  Scoring scoring() const;
  /// Once that has ended.
  std::vector<float> logprobs() const { return logprobs_.to_vector<float>(); }
  /// Emits a piece for each token and one for the end, or else an error.
  void emit_to(const Reply::Emit& emit) const;

 private:
  void record(Commands& commands, const Tensor& rows, int64_t position) const;

  Model model_;
  int64_t first_;  // The position whose output scores the first of `tokens_`.
  int64_t top_;
  Tensor tokens_;
  Tensor logprobs_;
  Tensor top_ids_;
  Tensor top_logprobs_;
};

/// Gives the scores out as a reply when their sequence ends.
class ScoresListener final : public Listener {
 public:
  ScoresListener(Scores scores, Reply::Emit emit)
      : scores_(std::move(scores)), emit_(std::move(emit)) {}

  // Its sequence samples nothing.
  bool on_token(const Sampled& /*sampled*/) override { return true; }
  void on_bad_logits(int64_t /*length*/) override {}

  void on_most_length() override { scores_.emit_to(emit_); }
  void on_error(const std::exception_ptr& error) override { emit_(error); }

 private:
  Scores scores_;
  Reply::Emit emit_;
};

}  // namespace lanewise::engine
