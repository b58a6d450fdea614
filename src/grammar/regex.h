#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/unicode/characters.h"

// xgrammar skips the parts of a regular expression that it cannot enforce, and matches a schema's
// pattern against the JSON text, not against the string. So it only gets what is printed here.

namespace lanewise::grammar {

inline constexpr int64_t unbounded = INT32_MAX;

/// A regular expression as a tree. Where JavaScript and Python read one differently, it has only
/// the texts that both accept.
struct Regex {
  enum class Kind : uint8_t { set, sequence, choice };

  Kind kind = Kind::sequence;
  text::CharacterSet set;
  std::vector<Regex> parts;
  int64_t least = 1;  ///< How often it is repeated.
  int64_t most = 1;
  bool has_start_anchor = false;
  bool has_end_anchor = false;
};

/// Throws `invalid_argument`, with the reason alone, for bad or unsupported syntax and past limits.
Regex parse_regex(std::string_view pattern);

/// Lets any text stand at the open end of an expression that has an anchor at only one.
void open_unanchored_end(Regex& regex);

/// Narrows it to texts of so many characters. Gives false, and changes nothing, if it finds no way.
bool fit_length(Regex& regex, int64_t least, int64_t most);

/// Where the matching text is written.
enum class Spelling : uint8_t {
  plain,
  json_string,
  between_tags,  ///< A string that a tool call writes without quotes, up to a closing tag.
};

/// In xgrammar's syntax. It goes through `as_rules` if it must match escapes of JSON. Throws as
/// `parse_regex` does if its automaton would be too large.
std::string print_regex(const Regex& regex, Spelling spelling);

/// xgrammar makes a schema's pattern one automaton, which has fast masks, but cannot match quotes
/// or backslashes. With a character beyond ASCII it makes rules instead. This adds one, zero times.
std::string as_rules(std::string_view pattern);

}  // namespace lanewise::grammar
