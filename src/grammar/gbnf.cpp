#include "grammar/gbnf.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/fail.h"
#include "text/unicode/utf8.h"

namespace lanewise::grammar {
namespace {

bool is_of_name(char c) {
  return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '-' || c == '_';
}

/// The literal, class, comment, name, number or other byte that the text starts with.
std::string_view first_lexeme(std::string_view text) {
  if (text[0] == '#') return text.substr(0, text.find_first_of("\r\n"));
  size_t end = 1;
  if (text[0] == '"' || text[0] == '[') {
    const char closing = text[0] == '"' ? '"' : ']';
    while (end < text.size() && text[end] != closing) end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }
  while (is_of_name(text[0]) && end < text.size() && is_of_name(text[end])) ++end;
  return text.substr(0, end);
}

}  // namespace

std::string checked_gbnf(std::string_view grammar) {
  constexpr size_t most_bytes = 1 << 17;
  constexpr int64_t longest_unrolled = 128;  // xgrammar counts longer repeats instead.
  constexpr int64_t most_unrolled = 20'000;
  // To xgrammar these are macros, which no limit here would cover. To GBNF they are plain names.
  constexpr auto macros = std::to_array<std::string_view>(
      {"Regex", "Substring", "TagDispatch", "Token", "ExcludeToken", "TokenTagDispatch"});
  if (grammar.size() > most_bytes)
    refuse("it has {} bytes, but may have at most {}", grammar.size(), most_bytes);
  text::check_utf8("it", grammar);
  if (grammar.find('\0') != std::string_view::npos) refuse("it has a null character");
  std::string spelled;
  int64_t unrolled = 0;
  while (!grammar.empty()) {
    const std::string_view lexeme = first_lexeme(grammar);
    grammar.remove_prefix(lexeme.size());
    spelled += lexeme == "." ? R"( [\x00-\U0010ffff] )" : lexeme;
    if (std::ranges::count(macros, lexeme) > 0) spelled += "-rule";
    // A class right after a name would be the rule's attributes.
    if (is_of_name(lexeme[0]) && grammar.starts_with('[')) spelled += ' ';
    int64_t count = 0;
    std::from_chars(lexeme.data(), lexeme.data() + lexeme.size(), count);
    unrolled += std::clamp<int64_t>(count, 0, longest_unrolled);
  }
  if (unrolled > most_unrolled) {
    refuse("its repeat counts add up to more than {}, with at most {} for each", most_unrolled,
           longest_unrolled);
  }
  return spelled;
}

}  // namespace lanewise::grammar
