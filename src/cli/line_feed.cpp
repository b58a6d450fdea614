#include "cli/line_feed.h"

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "formats/foreign_file.h"
#include "formats/text_file.h"

namespace lanewise::cli {
namespace {

constexpr std::array<Signature, 2> other_encodings{{
    {"\xff\xfe", "in UTF-16; save it as UTF-8"},
    {"\xfe\xff", "in UTF-16; save it as UTF-8"},
}};

}  // namespace

LineFeed::LineFeed(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? "/dev/stdin" : path),
      size_(file_.remaining()) {
  refill();  // A file that cannot be read should fail before the model loads.
}

bool LineFeed::refill() {
  std::array<char, 16384> piece{};
  const std::optional<size_t> count = file_.read_if_ready(std::as_writable_bytes(std::span(piece)));
  if (!count) return false;
  is_drained_ = *count == 0;
  buffer_.append(piece.data(), *count);
  if (std::exchange(read_bytes_, read_bytes_ + *count) > 0) return true;
  if (const std::optional<std::string_view> meaning = identify(buffer_, other_encodings))
    fail(ErrorCode::bad_format, "{}: it is {}", name_, *meaning);
  return true;
}

LineFeed::Line LineFeed::cut_line(size_t end) {
  Line line{++lines_, buffer_.substr(0, end), std::exchange(is_overlong_, false)};
  buffer_.erase(0, end + 1);
  searched_ = 0;
  // Files that were joined with `cat` have one at the start of each.
  if (line.text.starts_with(formats::byte_order_mark))
    line.text.erase(0, formats::byte_order_mark.size());
  return line;
}

std::optional<LineFeed::Line> LineFeed::next() {
  while (!has_ended()) {
    const size_t end = buffer_.find('\n', searched_);
    if (end != std::string::npos || is_drained_) {
      Line line = cut_line(end != std::string::npos ? end : buffer_.size());
      if (line.is_too_long || line.text.find_first_not_of(" \t\r") != std::string::npos)
        return line;
      continue;
    }
    if (buffer_.size() > longest_line) {
      is_overlong_ = true;
      buffer_.resize(1);
    }
    searched_ = buffer_.size();
    if (!refill()) break;
  }
  return std::nullopt;
}

std::optional<int64_t> LineFeed::percent() const {
  if (size_.value_or(0) == 0) return std::nullopt;
  return static_cast<int64_t>(100 * (read_bytes_ - buffer_.size()) / size_.value_or(1));
}

}  // namespace lanewise::cli
