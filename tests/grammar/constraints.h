#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/constraint.h"
#include "grammar/small_tokenizer.h"

namespace lanewise::grammar {

/// Compiles constraints for the small tokenizer, and tries texts on them.
class Constraints : public WithGrammars {
 protected:
  std::shared_ptr<const Grammar> compiled(const Constraint& constraint) {
    if (!tokenizer) tokenizer = small_tokenizer();
    return compile(constraint, compiler, *tokenizer, padded_vocabulary);
  }

  Matcher matcher_of(const Constraint& constraint, bool opens_text = false) {
    return {compiled(constraint), std::vector{end_token}, opens_text};
  }

  static std::vector<Token> allowed_by(Matcher& matcher) {
    std::vector<int32_t> mask(matcher.words());
    matcher.fill(mask);
    std::vector<Token> allowed;
    for (Token token = 0; token < 32 * std::ssize(mask); ++token) {
      if ((mask[token / 32] >> token % 32 & 1) != 0) allowed.push_back(token);
    }
    return allowed;
  }

  /// Feeds the bytes while the masks allow them, and gives whether that is all.
  static bool takes(Matcher& matcher, std::string_view text) {
    return std::ranges::all_of(text, [&](uint8_t byte) {
      return std::ranges::count(allowed_by(matcher), byte) > 0 && matcher.accept(byte);
    });
  }

  bool matches(const Constraint& constraint, std::string_view text) {
    Matcher matcher = matcher_of(constraint);
    return takes(matcher, text) && matcher.is_complete();
  }

  /// The message of its `invalid_argument`.
  std::string refusal_of(const Constraint& constraint) {
    try {
      compiled(constraint);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::invalid_argument);
      return error.what();
    }
    return "no refusal";
  }

  std::optional<Tokenizer> tokenizer;
  Compiler compiler;
};

inline std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace lanewise::grammar
