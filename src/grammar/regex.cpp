#include "grammar/regex.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/fail.h"
#include "text/unicode/utf8.h"

namespace lanewise::grammar {
namespace {

struct Lengths {
  int64_t least = 0;
  int64_t most = 0;
};

Lengths lengths_of(const Regex& regex) {
  const bool is_choice = regex.kind == Regex::Kind::choice;
  Lengths once{is_choice ? unbounded : 0, 0};
  if (regex.kind == Regex::Kind::set) once = {1, 1};
  for (const Regex& part : regex.parts) {
    const auto [least, most] = lengths_of(part);
    once = is_choice ? Lengths{std::min(once.least, least), std::max(once.most, most)}
                     : Lengths{std::min(once.least + least, unbounded),
                               std::min(once.most + most, unbounded)};
  }
  return {std::min(once.least * regex.least, unbounded),
          std::min(once.most * regex.most, unbounded)};
}

/// About the number of edges in its automaton, where repeats are unrolled.
int64_t edges_of(const Regex& regex) {
  constexpr int64_t longest_unrolled = 128;  // xgrammar counts longer repeats instead.
  int64_t once = std::ssize(regex.set.bounds()) / 2;
  for (const Regex& part : regex.parts) once += edges_of(part);
  const int64_t copies = regex.most == unbounded ? regex.least : regex.most;
  return std::min(std::max<int64_t>(once, 1) * std::clamp<int64_t>(copies, 1, longest_unrolled),
                  unbounded);
}

std::string literal(char32_t c) {
  if (c < 0x80 && std::isalnum(static_cast<int>(c)) != 0) return {static_cast<char>(c)};
  return fmt::format("\\u{{{:x}}}", static_cast<uint32_t>(c));
}

std::string ranges_of(const text::CharacterSet& set) {
  std::string ranges;
  const std::vector<char32_t>& bounds = set.bounds();
  for (size_t i = 0; i < bounds.size(); i += 2) {
    ranges += literal(bounds[i]);
    if (bounds[i + 1] - 1 > bounds[i]) ranges += "-" + literal(bounds[i + 1] - 1);
  }
  return ranges;
}

/// xgrammar may pass a class through GBNF, where a leading caret would negate it, and where a digit
/// would join a hexadecimal escape before it.
std::string print_set(const text::CharacterSet& set) {
  const std::vector<char32_t>& bounds = set.bounds();
  if (bounds.size() == 2 && bounds[1] == bounds[0] + 1) return literal(bounds[0]);
  const text::CharacterSet printable(' ', '~');
  const text::CharacterSet first = set & printable;
  if (!first.bounds().empty() && first.bounds()[0] == '^')
    return fmt::format("(\\^|{})", print_set(set & ~text::CharacterSet('^', '^')));
  return fmt::format("[{}{}]", ranges_of(first), ranges_of(set & ~printable));
}

class RegexPrinter {
 public:
  explicit RegexPrinter(Spelling spelling) : spelling_(spelling) {}

  bool has_escapes() const { return has_escapes_; }

  std::string print(const Regex& regex) {
    std::string once;
    for (const Regex& part : regex.parts) {
      if (regex.kind == Regex::Kind::choice && &part != regex.parts.data()) once += '|';
      once += print(part);
    }
    const bool is_single = regex.least == 1 && regex.most == 1;
    if (regex.kind == Regex::Kind::set) {
      once = spell(regex.set);
    } else if (once.empty() || once == "|") {
      return "";
    } else if (regex.kind == Regex::Kind::choice || !is_single) {
      once = "(" + once + ")";
    }
    if (is_single) return once;
    if (regex.most == 0) return "";
    if (regex.most != unbounded) return fmt::format("{}{{{},{}}}", once, regex.least, regex.most);
    // xgrammar's automaton for {n,} loops back into one of the alternatives that end the part.
    if (regex.least > 1) return fmt::format("{0}{{{1}}}{0}+", once, regex.least - 1);
    return once + (regex.least == 0 ? "*" : "+");
  }

 private:
  /// A class loses the characters that would end the string or need an escape, unless it has no
  /// others. Escapes under a repeat would make each mask a thousand times slower.
  std::string spell(const text::CharacterSet& set) {
    if (spelling_ == Spelling::plain) return print_set(set);
    const bool is_json = spelling_ == Spelling::json_string;
    const text::CharacterSet safe =
        set & ~text::CharacterSet(is_json ? "0-1f 22-22 5c-5c" : "3c-3c");
    if (!safe.bounds().empty()) return print_set(safe);
    if (!is_json) return print_set(set);
    has_escapes_ = true;
    std::string escapes;
    for (char32_t c = 0; c <= '\\'; ++c) {
      if (!set.contains(c)) continue;
      const size_t known = std::u32string_view(U"\"\\\b\f\n\r\t").find(c);
      escapes += known == std::u32string_view::npos
                     ? fmt::format(R"(|\\u{:04x})", static_cast<uint32_t>(c))
                     : R"(|\\)" + literal(U"\"\\bfnrt"[known]);
    }
    return "(" + escapes.substr(1) + ")";
  }

  Spelling spelling_;
  bool has_escapes_ = false;
};

}  // namespace

void open_unanchored_end(Regex& regex) {
  if (regex.has_start_anchor == regex.has_end_anchor) return;
  const bool opens_end = regex.has_start_anchor;
  if (regex.kind != Regex::Kind::sequence) regex = {.parts = {regex}};
  regex.parts.insert(opens_end ? regex.parts.end() : regex.parts.begin(),
                     parse_regex(".*").parts[0]);
}

bool fit_length(Regex& regex, int64_t least, int64_t most) {
  const Lengths all = lengths_of(regex);
  if (all.least >= least && all.most <= most) return true;
  if (regex.kind != Regex::Kind::sequence || regex.most != 1 || (regex.least == 0 && least > 0))
    return false;
  // The part whose length varies most takes up the difference, as the tail of [a-z][a-z0-9]* does.
  const auto widest = std::ranges::max_element(regex.parts, {}, [](const Regex& part) {
    const Lengths lengths = lengths_of(part);
    return lengths.most - lengths.least;
  });
  if (widest == regex.parts.end()) return false;
  Regex others{.parts = regex.parts};
  others.parts.erase(others.parts.begin() + (widest - regex.parts.begin()));
  const Lengths rest = lengths_of(others);
  const int64_t shortest = std::max<int64_t>(least - rest.least, 0);
  const int64_t longest = most == unbounded ? unbounded : most - rest.most;
  if (widest->kind != Regex::Kind::set) return fit_length(*widest, shortest, longest);
  if (std::max(widest->least, shortest) > std::min(widest->most, longest)) return false;
  widest->least = std::max(widest->least, shortest);
  widest->most = std::min(widest->most, longest);
  return true;
}

std::string print_regex(const Regex& regex, Spelling spelling) {
  constexpr int64_t most_edges = 20'000;
  if (edges_of(regex) > most_edges)
    refuse("it has more than {} ranges of characters, once its repeats are unrolled", most_edges);
  RegexPrinter printer(spelling);
  const std::string pattern = printer.print(regex);
  return printer.has_escapes() ? as_rules(pattern) : pattern;
}

std::string as_rules(std::string_view pattern) { return fmt::format("({})\u00e9{{0}}", pattern); }

}  // namespace lanewise::grammar
