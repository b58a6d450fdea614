#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace lanewise::engine {

/// Passes a text through as it comes, up to its first stop string. It holds back any end of the
/// text that may still become one. The result does not depend on how the text is cut into pieces.
class StopStrings {
 public:
  /// The strings must outlive it, and must not be empty.
  explicit StopStrings(std::span<const std::string> strings) : strings_(strings) {}

  /// Gives the text that is now known to precede any stop string.
  std::string add(std::string_view text);
  bool has_matched() const { return has_matched_; }
  /// At the end of the text, gives what was held back.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  std::span<const std::string> strings_;
  std::string held_;
  bool has_matched_ = false;
};

}  // namespace lanewise::engine
