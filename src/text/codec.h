#pragma once

#include <span>
#include <vector>

#include "text/chat.h"
#include "text/unicode.h"
#include "text/vocabulary.h"

namespace lanewise::text {

/// What a `Tokenizer` refers to.
struct [[gnu::visibility("hidden")]] Codec {
  explicit Codec(const Description& description);

  /// Appends the text's tokens, without markers.
  void encode(std::string_view text, bool control_tokens, std::vector<Token>& tokens) const;

  std::vector<Pattern> patterns;
  Vocabulary vocabulary;
  bool composes;
  std::vector<Token> before;
  std::vector<Token> after;
  ChatFormat chat;

 private:
  void encode_words(std::string_view text, std::span<const Pattern> splitters,
                    std::vector<Token>& tokens) const;
};

}  // namespace lanewise::text
