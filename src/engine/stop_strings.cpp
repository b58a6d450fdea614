#include "engine/stop_strings.h"

#include <algorithm>

namespace lanewise::engine {

std::string StopStrings::add(std::string_view text) {
  held_ += text;
  // The match that ends first wins, and then the longest.
  std::pair<size_t, size_t> end_and_start{std::string::npos, 0};
  for (const std::string& each : strings_) {
    const size_t start = held_.find(each);
    if (start != std::string::npos)
      end_and_start = std::min(end_and_start, {start + each.size(), start});
  }
  has_matched_ = end_and_start.first != std::string::npos;
  if (has_matched_) return finish().substr(0, end_and_start.second);

  size_t safe = 0;
  const auto may_match = [&](std::string_view each) {
    return each.starts_with(std::string_view(held_).substr(safe));
  };
  while (safe < held_.size() && std::ranges::none_of(strings_, may_match)) ++safe;
  std::string passed = held_.substr(0, safe);
  held_.erase(0, safe);
  return passed;
}

}  // namespace lanewise::engine
