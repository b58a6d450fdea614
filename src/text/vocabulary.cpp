#include "text/vocabulary.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "base/fail.h"

namespace lanewise::text {
namespace {

/// GPT-2 writes a byte that prints as itself, and the others as the letters from U+0100 on.
constexpr auto byte_of_letter = [] {
  std::array<int16_t, 324> bytes{};
  bytes.fill(-1);
  size_t next = 256;
  for (int16_t byte = 0; byte < 256; ++byte) {
    const bool prints = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    bytes.at(prints ? byte : next++) = byte;
  }
  return bytes;
}();

/// A text that is not in the alphabet stands for itself.
std::string bytes_from_letters(std::string_view letters) {
  std::string bytes;
  for (size_t at = 0; at < letters.size();) {
    size_t letter = static_cast<uint8_t>(letters[at++]);
    if (letter >= 0x80) {
      if ((letter & 0xe0) != 0xc0 || at == letters.size()) return std::string(letters);
      letter = (letter & 0x1f) << 6 | (letters[at++] & 0x3f);
    }
    if (letter >= byte_of_letter.size() || byte_of_letter.at(letter) < 0)
      return std::string(letters);
    bytes += static_cast<char>(byte_of_letter.at(letter));
  }
  return bytes;
}

uint64_t pair_key(Token left, Token right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
}

}  // namespace

std::pair<std::string_view, std::string_view> split_merge(std::string_view source,
                                                          std::string_view merge) {
  const size_t space = merge.find(' ', 1);
  if (space == std::string_view::npos)
    fail(ErrorCode::bad_format, "{}: a merge should be two tokens with a space between", source);
  return {merge.substr(0, space), merge.substr(space + 1)};
}

Vocabulary::Vocabulary(const Description& description)
    : prefers_whole_words_(description.prefers_whole_words) {
  for (const auto& [text, kind] : description.tokens) {
    bytes_.push_back(kind == TokenKind::merged ? bytes_from_letters(text) : std::string(text));
    kinds_.push_back(text.empty() ? TokenKind::unused : kind);
  }
  of_byte_.fill(-1);
  merged_.reserve(bytes_.size());
  for (Token token = 0; token < size(); ++token) {
    const std::string& bytes = bytes_[token];
    if (kinds_[token] == TokenKind::unused) continue;
    const auto first = static_cast<uint8_t>(bytes[0]);
    if (kinds_[token] == TokenKind::merged) {
      if (merged_.emplace(bytes, token).second && bytes.size() == 1) of_byte_.at(first) = token;
      continue;
    }
    added_.emplace(bytes, token);
    std::vector<size_t>& lengths = added_lengths_.at(first);
    if (std::ranges::count(lengths, bytes.size()) == 0) lengths.push_back(bytes.size());
  }
  for (std::vector<size_t>& lengths : added_lengths_) std::ranges::sort(lengths, std::greater());
  add_merges(description);
}

void Vocabulary::add_merges(const Description& description) {
  merges_.reserve(description.merges.size());
  for (int32_t rank = 0; rank < std::ssize(description.merges); ++rank) {
    const std::string left = bytes_from_letters(description.merges[rank].first);
    const std::string right = bytes_from_letters(description.merges[rank].second);
    const std::array tokens{find(left), find(right), find(left + right)};
    if (std::ranges::count(tokens, std::optional<Token>()) > 0) {
      fail(ErrorCode::bad_format, "{}: merge {} names a token that is not in the vocabulary",
           description.source, rank);
    }
    if (kinds_[*tokens[2]] != TokenKind::control)
      merges_.insert_or_assign(pair_key(*tokens[0], *tokens[1]), Merge{rank, *tokens[2]});
  }
}

std::string_view Vocabulary::bytes_of(Token token) const {
  return kind_of(token) != TokenKind::unused ? std::string_view(bytes_[token]) : "";
}

TokenKind Vocabulary::kind_of(Token token) const {
  return token >= 0 && token < size() ? kinds_[token] : TokenKind::unused;
}

std::optional<Token> Vocabulary::find(std::string_view bytes) const {
  for (const auto* tokens : {&merged_, &added_}) {
    if (const auto found = tokens->find(bytes); found != tokens->end()) return found->second;
  }
  return std::nullopt;
}

std::optional<Token> Vocabulary::added_at_start_of(std::string_view text) const {
  for (const size_t length : added_lengths_.at(static_cast<uint8_t>(text[0]))) {
    if (const auto found = added_.find(text.substr(0, length)); found != added_.end())
      return found->second;
  }
  return std::nullopt;
}

const Vocabulary::Merge* Vocabulary::merge_of(Token left, Token right) const {
  const auto found = merges_.find(pair_key(left, right));
  return found != merges_.end() ? &found->second : nullptr;
}

void Vocabulary::encode_word(std::string_view word, std::vector<Token>& tokens) const {
  if (const auto whole = prefers_whole_words_ ? merged_.find(word) : merged_.end();
      whole != merged_.end())
    return tokens.push_back(whole->second);

  // A list in an array. A merge leaves its result in the left symbol, and -1 in the right one.
  struct Symbol {
    Token token;
    int64_t previous;
    int64_t next;
  };
  std::vector<Symbol> symbols;
  for (const char byte : word) {
    const Token token = of_byte_.at(static_cast<uint8_t>(byte));
    if (token >= 0) symbols.push_back({token, std::ssize(symbols) - 1, std::ssize(symbols) + 1});
  }
  const int64_t end = std::ssize(symbols);
  const auto merge_at = [&](int64_t left) {
    const bool has_pair = left >= 0 && symbols[left].next < end;
    return has_pair ? merge_of(symbols[left].token, symbols[symbols[left].next].token) : nullptr;
  };
  using Candidate = std::pair<int32_t, int64_t>;  // The rank, and the left symbol.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto consider = [&](int64_t left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };

  for (int64_t i = 0; i < end; ++i) consider(i);
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // One of the two has merged since.
    Symbol& right = symbols[symbols[left].next];
    right.token = -1;
    symbols[left].token = merge->result;
    symbols[left].next = right.next;
    if (right.next < end) symbols[right.next].previous = left;
    consider(symbols[left].previous);
    consider(left);
  }
  for (int64_t i = 0; i < end; i = symbols[i].next) tokens.push_back(symbols[i].token);
}

}  // namespace lanewise::text
