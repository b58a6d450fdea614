#include "engine/guide.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace lanewise::engine {

Guide::Guide(const Settings& settings, int64_t prompt_length)
    : settings_(&settings),
      matcher_(settings.grammar, settings.stop_tokens, settings.opens_text),
      prompt_length_(prompt_length),
      length_(prompt_length) {}

void Guide::catch_up(std::span<const Token> tokens) {
  if (failure_) std::rethrow_exception(failure_);
  for (; length_ < std::ssize(tokens); ++length_) {
    if (!matcher_.accept(tokens[length_]))
      refuse("the reply's grammar rejects the token {}, which it had offered", tokens[length_]);
  }
}

bool Guide::accepts_draft(Token draft) {
  return std::ranges::count(settings_->stop_tokens, draft) == 0 && matcher_.accept(draft);
}

void Guide::fill(std::span<const Token> tokens, std::span<const Token> drafts,
                 std::span<int32_t> masks) {
  const size_t words = masks.size() / (drafts.size() + 1);
  try {
    catch_up(tokens);
    matcher_.fill(masks.first(words));
    // No draft that the grammar rejects can be sampled, so the masks after it do not matter.
    size_t accepted = 0;
    while (accepted < drafts.size() && accepts_draft(drafts[accepted]))
      matcher_.fill(masks.subspan(++accepted * words, words));
    matcher_.roll_back(static_cast<int64_t>(accepted));
  } catch (...) {
    failure_ = std::current_exception();
    std::ranges::fill(masks, 0);
  }
}

size_t Guide::allowed_drafts(std::span<const Token> tokens, std::span<const Token> drafts) {
  size_t count = 0;
  try {
    catch_up(tokens);
    while (count < drafts.size() && accepts_draft(drafts[count])) ++count;
    matcher_.roll_back(static_cast<int64_t>(count));
  } catch (...) {
    failure_ = std::current_exception();
  }
  return count;
}

bool Guide::is_stuck(std::span<const Token> tokens) {
  std::vector<int32_t> mask(matcher_.words());
  fill(tokens, {}, mask);
  for (const auto& [token, bias, until] : settings_->edits) {
    if (bias == -INFINITY && std::ssize(tokens) < until) grammar::set_bit(mask, token, false);
  }
  return std::ranges::count(mask, 0) == std::ssize(mask);
}

std::exception_ptr Guide::error() const {
  if (failure_ || matcher_.is_complete()) return failure_;
  return std::make_exception_ptr(
      Error(ErrorCode::invalid_argument,
            fmt::format("no token can continue the reply after {} tokens: the model lacks those "
                        "that its grammar needs, or 'logit_bias' or the stop tokens exclude them",
                        length_ - prompt_length_)));
}

}  // namespace lanewise::engine
