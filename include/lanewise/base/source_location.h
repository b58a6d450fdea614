#pragma once

namespace [[gnu::visibility("default")]] lanewise {

/// A line of the kernel author's code. As a default argument, `here()` is the caller's line.
struct SourceLocation {
  const char* file = "";
  int line = 0;

  static constexpr SourceLocation here(const char* in_file = __builtin_FILE(),
                                       int at_line = __builtin_LINE()) {
    return {in_file, at_line};
  }
};

}  // namespace lanewise
