#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace lanewise {

/// The text of each item, with `separator` between them.
template <class Range, class Text = std::identity>
std::string join(const Range& items, std::string_view separator, Text text = {}) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += std::invoke(text, item);
    first = false;
  }
  return joined;
}

}  // namespace lanewise
