#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "grammar/regex.h"
#include "text/unicode/utf8.h"

namespace lanewise::grammar {
namespace {

using text::CharacterSet;

/// The characters that every dialect puts in a class, and those that some do.
struct Members {
  CharacterSet sure;
  CharacterSet possible = sure;

  Members operator~() const { return {~possible, ~sure}; }
  Members operator|(const Members& other) const {
    return {sure | other.sure, possible | other.possible};
  }
};

class RegexParser {
 public:
  explicit RegexParser(std::string_view pattern) : pattern_(pattern) {}

  Regex parse() {
    Regex regex = read_choice(0);
    if (at_ < pattern_.size()) refuse_here("an unmatched ')'");
    return regex;
  }

 private:
  [[noreturn]] void refuse_here(std::string_view what) const {
    refuse("it has {} near byte {}", what, at_);
  }

  bool sees(std::string_view text) const { return pattern_.substr(at_).starts_with(text); }
  bool takes(std::string_view text) {
    if (!sees(text)) return false;
    at_ += text.size();
    return true;
  }

  std::string_view take_until(char closing) {
    const size_t end = pattern_.find(closing, at_);
    if (end == std::string_view::npos) refuse_here(fmt::format("no closing '{}'", closing));
    const size_t start = std::exchange(at_, end + 1);
    return pattern_.substr(start, end - start);
  }

  Regex read_choice(int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) refuse_here(fmt::format("groups nested more than {} deep", deepest));
    Regex choice{.kind = Regex::Kind::choice};
    do {
      const Regex& part = choice.parts.emplace_back(read_sequence(depth));
      choice.has_start_anchor |= part.has_start_anchor;
      choice.has_end_anchor |= part.has_end_anchor;
    } while (takes("|"));
    return choice.parts.size() == 1 ? std::move(choice.parts[0]) : std::move(choice);
  }

  Regex read_sequence(int depth) {
    Regex sequence;
    while (at_ < pattern_.size() && !sees("|") && !sees(")")) {
      Regex part;
      if (takes("^") || takes(R"(\A)")) {
        part.has_start_anchor = true;
      } else if (takes("$") || takes(R"(\Z)") || takes(R"(\z)")) {
        part.has_end_anchor = true;
      } else {
        part = read_repeat(read_atom(depth));
      }
      const bool is_empty = part.kind == Regex::Kind::sequence && part.parts.empty();
      const bool is_anchored = part.has_start_anchor || part.has_end_anchor;
      if ((part.has_start_anchor && !sequence.parts.empty()) ||
          (sequence.has_end_anchor && !is_empty) || (is_anchored && part.most > 1))
        refuse_here("an anchor in the middle");
      sequence.has_start_anchor |= part.has_start_anchor;
      sequence.has_end_anchor |= part.has_end_anchor;
      if (!is_empty) sequence.parts.push_back(std::move(part));
    }
    return sequence;
  }

  Regex read_atom(int depth) {
    if (takes("(")) {
      if (sees("?=") || sees("?!")) refuse_here("a lookahead");
      if (sees("?<=") || sees("?<!")) refuse_here("a lookbehind");
      if (takes("?<") || takes("?P<")) {
        take_until('>');
      } else if (!takes("?:") && sees("?")) {
        refuse_here("a flag or a special group");
      }
      Regex group = read_choice(depth + 1);
      if (!takes(")")) refuse_here("no closing ')'");
      return group;
    }
    if (sees("*") || sees("+") || sees("?") || sees_count())
      refuse_here("a quantifier with nothing to repeat");
    Members members;
    if (takes(".")) {
      members = {~CharacterSet("a-a d-d 2028-2029")};
    } else {
      members = takes("[") ? read_brackets() : read_member(false);
    }
    const CharacterSet set = members.sure & CharacterSet("0-d7ff e000-10ffff");
    if (set.bounds().empty()) refuse_here("a class without characters");
    return {.kind = Regex::Kind::set, .set = set};
  }

  /// A brace that starts anything else stands for itself.
  bool sees_count() const {
    const size_t end = pattern_.find_first_not_of("0123456789,", at_ + 1);
    return sees("{") && end > at_ + 1 && end < pattern_.size() && pattern_[end] == '}';
  }

  int64_t count_in(std::string_view digits) const {
    constexpr int64_t most_repeats = 100'000;
    int64_t count = most_repeats + 1;
    const char* end = digits.data() + digits.size();
    if (digits.empty() || std::from_chars(digits.data(), end, count).ptr != end)
      refuse_here("a malformed count");
    if (count > most_repeats) refuse_here(fmt::format("a count above {}", most_repeats));
    return count;
  }

  Regex read_repeat(Regex atom) {
    if (takes("*") || takes("+") || takes("?")) {
      atom.least = pattern_[at_ - 1] == '+' ? 1 : 0;
      atom.most = pattern_[at_ - 1] == '?' ? 1 : unbounded;
    } else if (sees_count() && takes("{")) {
      const std::string_view counts = take_until('}');
      const size_t comma = counts.find(',');
      atom.least = count_in(counts.substr(0, comma));
      // Without a comma, the sum wraps to 0.
      atom.most = comma == counts.size() - 1 ? unbounded : count_in(counts.substr(comma + 1));
      if (atom.most < atom.least) refuse_here("counts out of order");
    } else {
      return atom;
    }
    takes("?");  // A lazy quantifier matches the same texts.
    return atom;
  }

  Members read_brackets() {
    const bool is_negated = takes("^");
    if (sees("]")) refuse_here("a class that starts with ']'");
    Members members;
    while (!takes("]")) {
      if (sees("[:")) refuse_here("a POSIX class");
      members = members | read_member(true);
    }
    return is_negated ? ~members : members;
  }

  Members read_member(bool is_in_brackets) {
    if (const std::optional<Members> named = read_named_class()) return *named;
    const char32_t first = read_literal();
    const bool is_range = is_in_brackets && !sees("-]") && takes("-");
    const char32_t last = is_range ? read_literal() : first;
    if (last < first) refuse_here("a range out of order");
    return {CharacterSet(first, last)};
  }

  std::optional<Members> read_named_class() {
    const size_t start = at_;
    Members members;
    if (takes(R"(\d)") || takes(R"(\D)")) {
      members = {CharacterSet('0', '9'), *CharacterSet::named("Nd")};
    } else if (takes(R"(\w)") || takes(R"(\W)")) {
      const CharacterSet word("30-39 41-5a 5f-5f 61-7a");
      members = {word, word | CharacterSet(0x80, text::last_character)};
    } else if (takes(R"(\s)") || takes(R"(\S)")) {
      members = {CharacterSet("9-d 20-20"),
                 *CharacterSet::named("White_Space") | CharacterSet("1c-1f feff-feff")};
    } else if (takes(R"(\p{)") || takes(R"(\P{)")) {
      const std::optional<CharacterSet> named = CharacterSet::named(take_until('}'));
      if (!named) refuse_here("an unknown Unicode property");
      members = {*named};
    } else {
      return std::nullopt;
    }
    return std::isupper(pattern_[start + 1]) != 0 ? ~members : members;
  }

  char32_t take_character() {
    if (at_ == pattern_.size()) refuse_here("an unfinished class or escape");
    return text::next_character(pattern_, at_);
  }

  char32_t read_literal() {
    if (takes(R"(\u{)") || takes(R"(\x{)")) return from_hex(take_until('}'));
    for (const auto& [escape, digits] : {std::pair(R"(\x)", 2U), {R"(\u)", 4U}, {R"(\U)", 8U}}) {
      if (!takes(escape)) continue;
      if (pattern_.size() - at_ < digits) refuse_here("an unfinished escape");
      at_ += digits;
      return from_hex(pattern_.substr(at_ - digits, digits));
    }
    if (!takes("\\")) return take_character();
    const char32_t c = take_character();
    if (c >= 0x80 || std::isalnum(static_cast<int>(c)) == 0) return c;
    if (c == 'b' || c == 'B') refuse_here("a word boundary");
    if (c == 'k' || (c >= '1' && c <= '9')) refuse_here("a backreference");
    const size_t known = std::string_view("tnvfr").find(static_cast<char>(c));
    if (known == std::string_view::npos)
      refuse_here(fmt::format("the unknown escape \\{}", static_cast<char>(c)));
    return U'\t' + known;
  }

  char32_t from_hex(std::string_view digits) const {
    uint32_t code = UINT32_MAX;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, code, 16).ptr != end || code > text::last_character)
      refuse_here("a malformed escape");
    return code;
  }

  std::string_view pattern_;
  size_t at_ = 0;
};

}  // namespace

Regex parse_regex(std::string_view pattern) {
  constexpr size_t most_bytes = 1 << 14;
  if (pattern.size() > most_bytes)
    refuse("it has {} bytes, but may have at most {}", pattern.size(), most_bytes);
  text::check_utf8("it", pattern);
  return RegexParser(pattern).parse();
}

}  // namespace lanewise::grammar
