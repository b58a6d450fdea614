#include "text/chat/call_parser.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lanewise::text {
namespace {

/// The patterns that the parser looks for, in its order. The last two are only dropped.
enum Markup : uint8_t {
  first_head,
  other_head,
  next_head,
  next_other_head,
  lone_head,
  tail,
  closing
};

/// A call may start within the last bytes of one that failed. Reading no more of them again keeps
/// the work linear.
constexpr size_t reread_bytes = 64;

}  // namespace

CallParser::CallParser(const CallFormat& format, std::vector<Tool> tools)
    : format_(format),
      tools_(std::move(tools)),
      first_head_(std::string(format.opening).append(format.head)),
      next_head_(std::string(format.separator).append(format.head)) {
  if (!format.other_head.empty())
    next_other_head_ = std::string(format.separator).append(format.other_head);
  if (!format.is_bare()) first_bytes_ += first_head_.front();
  first_bytes_ += format.other_head.substr(0, 1);
}

void CallParser::begin_call(std::string_view name) {
  const Tool& tool = *find_tool(tools_, name);
  body_ = format_.body == CallFormat::Body::tags ? tagged_body(format_.tags, tool)
                                                 : object_body(format_, tool);
}

bool CallParser::begin_markup(Byte byte, TextPiece& piece) {
  if (is_blank(byte.value)) {
    if (place_ != Place::between) blanks_ += byte.value;
    return false;
  }
  if (format_.is_harmony ||
      (place_ == Place::text && first_bytes_.find(byte.value) == std::string::npos)) {
    held_.push_back(byte);
    release(1, piece);
    return false;
  }
  std::vector<MarkupPattern> patterns = {first_head_, format_.other_head};
  if (place_ == Place::text && format_.is_bare()) patterns[first_head] = "";
  if (place_ == Place::between)
    patterns.insert(patterns.end(),
                    {next_head_, next_other_head_, format_.head, format_.tail, format_.closing});
  markup_ = MarkupMatch(patterns);
  return true;
}

Step CallParser::read_markup(char c) {
  const Step step = markup_.add(c);
  if (step == Step::more || step == Step::failed) return step;
  if (markup_.which() >= tail) {
    held_.clear();
  } else if (format_.body == CallFormat::Body::envelope) {
    body_ = envelope_body(format_, tools_);
  } else if (has_tool(markup_.name())) {
    begin_call(markup_.name());
  } else {
    return Step::failed;
  }
  return step;
}

void CallParser::write_arguments(std::string_view json, TextPiece& piece) {
  if (json.empty()) return;
  if (!std::exchange(is_announced_, true)) {
    piece.calls.push_back({.index = calls_++, .name = body_->tool->name});
    blanks_.clear();
  }
  if (piece.calls.empty()) piece.calls.push_back({.index = calls_ - 1});
  piece.calls.back().arguments += json;
}

void CallParser::leave_call() {
  if (std::exchange(is_announced_, false)) place_ = Place::between;
  body_.reset();
}

Step CallParser::read_body(char c, TextPiece& piece) {
  std::string json;
  const Step step = body_->add(c, json);
  if (step == Step::done || !json.empty()) {
    // A byte that is at fault has not gone into the arguments.
    held_.erase(held_.begin(), held_.end() - (step == Step::failed ? 1 : 0));
  }
  write_arguments(json, piece);
  if (step == Step::done) leave_call();
  return step;
}

void CallParser::release(size_t count, TextPiece& piece) {
  for (size_t i = 0; i < count; ++i) {
    if (held_[i].is_control) continue;
    if (!blanks_.empty()) piece.text += std::exchange(blanks_, "");
    piece.text += held_[i].value;
  }
  held_.erase(held_.begin(), held_.begin() + count);
  if (count > 0) place_ = Place::text;
}

void CallParser::recover(TextPiece& piece) {
  // After a call, what is held may be its tail. Otherwise no call starts at the first byte.
  const size_t least = is_announced_ || format_.is_harmony ? 0 : 1;
  if (is_announced_) {
    std::string json;
    body_->close(json);
    write_arguments(json, piece);
  }
  leave_call();
  release(std::max(least, held_.size() - std::min(held_.size(), reread_bytes)), piece);
  input_.insert(input_.end(), held_.rbegin(), held_.rend());
  held_.clear();
}

void CallParser::read(TextPiece& piece) {
  while (!input_.empty()) {
    const Byte byte = input_.back();
    input_.pop_back();
    if (!body_ && held_.empty() && !begin_markup(byte, piece)) continue;
    held_.push_back(byte);
    const Step step = body_ ? read_body(byte.value, piece) : read_markup(byte.value);
    if (step == Step::failed) recover(piece);
    if (step == Step::done_before) {
      held_.pop_back();
      input_.push_back(byte);
    }
  }
}

void CallParser::add(std::string_view text, bool is_control, TextPiece& piece) {
  for (const char c : text | std::views::reverse) input_.push_back({c, is_control});
  read(piece);
}

void CallParser::end_call(TextPiece& piece) {
  if (body_) recover(piece);
  read(piece);
}

void CallParser::finish(TextPiece& piece) {
  // After a call, markup that is cut short is no content.
  if (is_announced_ || place_ == Place::between) held_.clear();
  leave_call();
  release(held_.size(), piece);
  piece.text += std::exchange(blanks_, "");
}

}  // namespace lanewise::text
