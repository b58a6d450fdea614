#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <lanewise/text/tokenizer.h>

// All that touches xgrammar. In a build without it, `TokenTable` throws `unsupported`.

namespace lanewise::grammar {

/// A mask has bit t % 32 of word t / 32 set if token t may come next. There is always a spare bit.
inline int64_t mask_words(int64_t vocabulary) { return vocabulary / 32 + 1; }

inline void set_bit(std::span<int32_t> mask, Token token, bool value) {
  const auto bit = static_cast<int32_t>(1U << token % 32);
  mask[token / 32] = value ? mask[token / 32] | bit : mask[token / 32] & ~bit;
}

/// A compiled grammar. Any number of matchers may share it, on any threads.
struct Grammar;

size_t size_in_bytes(const Grammar& grammar);

/// The bytes of a model's tokens. No text matches a control token, but a grammar can name its id.
/// Ids that the tokenizer lacks are never allowed. Any thread may use it.
class TokenTable {
 public:
  TokenTable(const Tokenizer& tokenizer, int64_t vocabulary);

  /// `format` is the JSON of a format object, as in xgrammar's structural tags. Throws
  /// `invalid_argument` with the reason alone.
  std::shared_ptr<const Grammar> compile(const std::string& format) const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

/// Follows one reply through a grammar. One thread at a time may use it. If the grammar is so
/// ambiguous that it runs out of time, it throws `invalid_argument`, and is of no further use.
class Matcher {
 public:
  /// The stop tokens are allowed exactly where the grammar may end. `opens_text` says that the
  /// first token is decoded as the start of a text, where SentencePiece drops a space.
  Matcher(std::shared_ptr<const Grammar> grammar, std::span<const Token> stop_tokens,
          bool opens_text);
  Matcher(Matcher&& other) noexcept;
  Matcher& operator=(Matcher&& other) noexcept;
  ~Matcher();

  int64_t words() const;
  /// `mask` has that many words. No stop token may have been accepted.
  void fill(std::span<int32_t> mask);
  /// Gives false, and changes nothing, if the token is not allowed.
  bool accept(Token token);
  /// Takes back the last so many tokens.
  void roll_back(int64_t count);
  /// Whether the reply may end here.
  bool is_complete() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lanewise::grammar
