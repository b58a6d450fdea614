#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "engine/settings.h"
#include "grammar/backend.h"

namespace lanewise::engine {

/// Keeps one completion within its grammar. Each call takes the sequence's tokens, and first
/// catches up with them, so preemption and rejected drafts need no care. Nothing but the
/// constructor throws: after a failure no token is allowed, and `error` says why.
class Guide {
 public:
  /// The settings must have a grammar, and outlive it.
  Guide(const Settings& settings, int64_t prompt_length);

  /// Writes the mask that follows the tokens, and one after each draft, all of equal length.
  void fill(std::span<const Token> tokens, std::span<const Token> drafts, std::span<int32_t> masks);
  /// How many of the drafts the grammar allows, up to a stop token.
  size_t allowed_drafts(std::span<const Token> tokens, std::span<const Token> drafts);

  /// Whether the grammar and the banned tokens together leave nothing to choose.
  bool is_stuck(std::span<const Token> tokens);
  /// For a reply that is stuck. It is null if the grammar is complete, so that the reply may end.
  std::exception_ptr error() const;

 private:
  void catch_up(std::span<const Token> tokens);
  bool accepts_draft(Token draft);

  const Settings* settings_;
  grammar::Matcher matcher_;
  int64_t prompt_length_;
  int64_t length_;  // Of the sequence, as far as the matcher has it.
  std::exception_ptr failure_;
};

}  // namespace lanewise::engine
