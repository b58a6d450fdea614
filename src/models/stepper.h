#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <lanewise/runtime/graph.h>

#include "models/sequence.h"

namespace lanewise::models {

/// Extends a sequence by a token at a time. A step is one replay of a graph, which reads its token
/// and its position on the device and leaves the next ones there, so steps queue up without the
/// host.
class Stepper {
 public:
  Stepper(const Loaded& model, Sequence& sequence);

  /// Gets ready to follow a prompt of `length` tokens.
  void reset(int64_t length, const Sampling& sampling, uint64_t seed);

  /// Records the choice of a token from the last layer's row [1, width].
  void record_choice(const Tensor& row);
  /// Records a step after which the sequence has at most `bound` tokens.
  void record_step(int64_t bound);
  /// The bound of the graph that serves a sequence of that length.
  int64_t bound_for(int64_t length) const;

  /// Makes the graph for the next step unless it has it, and says for how many steps that serves.
  int64_t prepare();
  /// Runs at most that many steps from `token` on, and gives the tokens that they chose.
  std::vector<Token> run(Token token, int64_t steps);

  /// The token that `record_choice` chose.
  Token chosen() const { return token_.item<Token>(); }

 private:
  const Loaded& model_;
  Sequence& sequence_;
  Tensor token_;
  Tensor place_;  // The token's position, and that plus one.
  Tensor seed_;
  Sampling sampling_;
  std::optional<Graph> graph_;
  int64_t graph_bound_ = 0;
};

}  // namespace lanewise::models
