#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

// All that takes PCRE2 or utf8proc. Each call takes valid UTF-8, and throws `unsupported` in a
// build without them.

namespace lanewise::text {

/// Normalization form C.
std::string composed(std::string_view text);

class Pattern {
 public:
  /// Throws `unsupported` if it does not compile.
  Pattern(std::string_view source, std::string_view pattern);

  /// Calls `take` with each match and each stretch between two, in order.
  void split(std::string_view text, const std::function<void(std::string_view)>& take) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace lanewise::text
