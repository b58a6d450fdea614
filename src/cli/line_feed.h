#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "formats/input_file.h"

namespace lanewise::cli {

/// The lines of a file or a pipe, without ever waiting for more, so that results can be written
/// while a pipe is silent. It holds one line at a time.
class LineFeed {
 public:
  static constexpr size_t longest_line = size_t{64} << 20;

  struct Line {
    int64_t number;  ///< From 1.
    std::string text;
    bool is_too_long = false;  ///< Its text is then incomplete.
  };

  /// "-" is standard input. Throws `io`.
  explicit LineFeed(const std::string& path);

  /// The next line that is not blank, if all of it has arrived. Throws `io`, and `bad_format` if
  /// the file starts as something other than UTF-8 text.
  std::optional<Line> next();
  bool has_ended() const { return is_drained_ && buffer_.empty(); }
  /// How much of a file has been taken, in percent. A pipe does not know.
  std::optional<int64_t> percent() const;

 private:
  /// Gives whether anything has arrived, which may be the end.
  bool refill();
  Line cut_line(size_t end);

  std::string name_;
  InputFile file_;
  std::optional<size_t> size_;
  std::string buffer_;
  size_t searched_ = 0;  // The buffer has no line ending before this.
  size_t read_bytes_ = 0;
  int64_t lines_ = 0;
  bool is_overlong_ = false;
  bool is_drained_ = false;
};

}  // namespace lanewise::cli
