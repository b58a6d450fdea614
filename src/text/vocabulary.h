#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/description.h"

namespace lanewise::text {

/// The tokens' bytes, and the merges that make a word's tokens.
class Vocabulary {
 public:
  explicit Vocabulary(const Description& description);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  int64_t size() const { return std::ssize(bytes_); }
  /// Any number may be given to these two.
  std::string_view bytes_of(Token token) const;
  TokenKind kind_of(Token token) const;
  std::optional<Token> find(std::string_view bytes) const;

  /// The longest added or control token with which the text starts.
  std::optional<Token> added_at_start_of(std::string_view text) const;

  /// Appends the word's tokens, in n log n time. A byte that has no token is left out.
  void encode_word(std::string_view word, std::vector<Token>& tokens) const;

 private:
  struct Merge {
    int32_t rank;
    Token result;
  };

  void add_merges(const Description& description);
  const Merge* merge_of(Token left, Token right) const;

  std::vector<std::string> bytes_;
  std::vector<TokenKind> kinds_;
  std::unordered_map<std::string_view, Token> merged_;
  std::unordered_map<std::string_view, Token> added_;
  std::array<std::vector<size_t>, 256> added_lengths_;  // By first byte, and the longest first.
  std::array<Token, 256> of_byte_{};                    // Or -1.
  std::unordered_map<uint64_t, Merge> merges_;
  bool prefers_whole_words_;
};

}  // namespace lanewise::text
