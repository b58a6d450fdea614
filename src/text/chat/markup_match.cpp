#include "text/chat/markup_match.h"

#include <algorithm>
#include <utility>

namespace lanewise::text {
namespace {

/// Says whether there were any.
bool drop_blanks(MarkupPattern& pattern) {
  const size_t count = std::min(pattern.find_first_not_of("~ \n"), pattern.size());
  pattern.remove_prefix(count);
  return count > 0;
}

}  // namespace

MarkupMatch::MarkupMatch(const std::vector<MarkupPattern>& patterns) {
  for (size_t i = 0; i < patterns.size(); ++i) {
    Candidate candidate{.rest = patterns[i], .index = i};
    drop_blanks(candidate.rest);
    if (!candidate.rest.empty()) candidates_.push_back(std::move(candidate));
  }
}

Step MarkupMatch::Candidate::add_to_gap(char c) {
  // A key may have spaces. A name that no markup follows at once ends at a blank, a tag or a brace.
  const bool has_end = rest.size() > 1 && !is_blank(rest[1]);
  if (has_end ? c != rest[1] : !is_blank(c) && c != '<' && c != '{') {
    if (rest.front() == '$') name += c;
    is_in_gap = true;
    return c == '\n' ? Step::failed : Step::more;
  }
  if (!std::exchange(is_in_gap, false)) return Step::failed;
  rest.remove_prefix(1);
  skips_blanks = drop_blanks(rest);
  return rest.empty() ? Step::done_before : add(c);
}

Step MarkupMatch::Candidate::add(char c) {
  if (skips_blanks && is_blank(c)) return Step::more;
  skips_blanks = false;
  if (rest.front() == '$' || rest.front() == '*') return add_to_gap(c);
  if (c != rest.front()) return Step::failed;
  rest.remove_prefix(1);
  skips_blanks = drop_blanks(rest);
  return rest.empty() ? Step::done : Step::more;
}

Step MarkupMatch::add(char c) {
  for (auto candidate = candidates_.begin(); candidate != candidates_.end();) {
    const Step step = candidate->add(c);
    if (step == Step::done || step == Step::done_before) {
      found_ = std::move(*candidate);
      candidates_.clear();
      return step;
    }
    candidate = step == Step::failed ? candidates_.erase(candidate) : candidate + 1;
  }
  return candidates_.empty() ? Step::failed : Step::more;
}

size_t partial_tag(std::string_view text, std::string_view tag) {
  size_t length = std::min(text.size(), tag.size() - 1);
  while (!text.ends_with(tag.substr(0, length))) --length;
  return length;
}

}  // namespace lanewise::text
