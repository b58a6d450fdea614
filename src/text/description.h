#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lanewise/text/tokenizer.h>

namespace lanewise::text {

enum class TokenKind : uint8_t {
  unused,
  merged,   ///< BPE makes it. Its text is in GPT-2's alphabet, which has a letter for each byte.
  added,    ///< Its text always stands for it.
  control,  ///< Its text stands for it only where the caller allows that.
};

/// A tokenizer as a file describes it. The texts must last until the tokenizer has been made.
struct Description {
  struct Entry {
    std::string_view text;
    TokenKind kind = TokenKind::unused;
  };

  std::string source;  ///< The file, for messages.
  std::vector<Entry> tokens;
  std::vector<std::pair<std::string_view, std::string_view>> merges;  ///< The first go first.
  bool prefers_whole_words = false;  ///< Whether a word that is a token skips the merges.
  bool composes = false;             ///< To Unicode's NFC.
  /// Each cuts the pieces so far into its matches and what lies between them.
  std::vector<std::string> patterns;
  std::vector<Token> before;
  std::vector<Token> after;
  std::string chat_template;
};

/// How GPT-2 cuts a text into words.
inline constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// From "left right". Throws `bad_format` if it has no space.
std::pair<std::string_view, std::string_view> split_merge(std::string_view source,
                                                          std::string_view merge);

/// Throws `bad_format` if the parts do not fit together.
Tokenizer make_tokenizer(const Description& description);

}  // namespace lanewise::text
