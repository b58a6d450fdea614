#include "text/chat/reasoning_parser.h"

#include <algorithm>
#include <utility>

#include "text/chat/markup_match.h"

namespace lanewise::text {
namespace {

constexpr std::string_view blanks = " \t\n";

}  // namespace

ReasoningParser::ReasoningParser(const ReplyStart& start) : is_harmony_(start.is_harmony) {
  if (is_harmony_) place_ = Place::header;
  if (start.opened == nullptr) return;
  pass_tag(0, Place::reasoning);
  closing_ = start.opened->closing;
}

bool ReasoningParser::is_markup(std::string_view name, bool is_control) const {
  if (is_harmony_) return std::ranges::count(harmony_markup, name) > 0;
  if (place_ == Place::reasoning && name == closing_) return true;
  return (is_control || !has_text_) && is_reasoning_tag(name);
}

void ReasoningParser::pass_tag(size_t end, Place next) {
  held_.erase(0, end);
  place_ = next;
  skips_newlines_ = true;
  has_text_ = false;
}

void ReasoningParser::read_opening(bool is_last) {
  leading_blanks_ = std::min(held_.find_first_not_of(blanks, leading_blanks_), held_.size());
  const std::string_view text = std::string_view(held_).substr(leading_blanks_);
  bool may_open = false;
  for (const ReasoningTags& tags : reasoning_tags) {
    if (!tags.may_open_reply()) continue;
    const auto [opening, closing] = tags;
    if (text.starts_with(opening)) {
      closing_ = closing;
      return pass_tag(leading_blanks_ + opening.size(), Place::reasoning);
    }
    may_open |= opening.starts_with(text);
  }
  if (!may_open || is_last) place_ = Place::answer;
}

TextPiece ReasoningParser::take(bool is_last) {
  if (place_ == Place::start) read_opening(is_last);
  if (place_ == Place::start) return {};
  if (skips_newlines_) held_.erase(0, held_.find_first_not_of('\n'));
  skips_newlines_ &= held_.empty();
  if (place_ == Place::answer) return {std::exchange(held_, ""), false};

  const size_t closing = held_.find(closing_);
  const bool is_closed = closing != std::string::npos;
  const size_t end =
      is_closed ? closing : held_.size() - (is_last ? 0 : partial_tag(held_, closing_));
  TextPiece piece{held_.substr(0, end), true};
  held_.erase(0, end);
  if (is_closed) pass_tag(closing_.size(), Place::answer);
  return is_closed && piece.text.empty() ? take(is_last) : piece;
}

TextPiece ReasoningParser::add_in_harmony(std::string_view text, bool is_markup) {
  has_markup_ |= is_markup;
  if (is_markup && (text.ends_with("<|end|>") || text.ends_with("<|start|>")))
    place_ = Place::header;
  if (place_ != Place::header)
    return {is_markup ? "" : std::string(text), place_ == Place::reasoning};
  held_ += text;
  if (is_markup && text.ends_with("<|message|>")) {
    const bool is_final = held_.find("<|channel|>") == std::string::npos ||
                          held_.find("<|channel|>final") != std::string::npos;
    pass_tag(held_.size(), is_final ? Place::answer : Place::reasoning);
  }
  return {};
}

TextPiece ReasoningParser::add(std::string_view text, bool is_markup) {
  if (is_harmony_) return add_in_harmony(text, is_markup);
  has_text_ |= !is_markup && text.find_first_not_of(blanks) != std::string::npos;
  // Markup that changes nothing is not shown either.
  const bool closes = std::ranges::count(reasoning_tags, text, &ReasoningTags::closing) > 0;
  if (is_markup && (place_ == Place::reasoning ? !text.ends_with(closing_) : closes)) {
    skips_newlines_ = true;
    return take(false);
  }
  if (is_markup && place_ == Place::answer) {
    place_ = Place::start;
    leading_blanks_ = 0;
  }
  held_ += text;
  return take(false);
}

TextPiece ReasoningParser::begin_answer(std::string_view text) {
  held_ += text;
  place_ = Place::answer;
  TextPiece piece = take(true);
  has_text_ = true;
  skips_newlines_ = false;
  return piece;
}

TextPiece ReasoningParser::finish(std::string_view text) {
  // A model may skip the header, and then all that it wrote is the answer.
  const bool is_bare = place_ == Place::header && !has_markup_;
  if (is_harmony_ && !is_bare) return add_in_harmony(text, false);
  if (is_bare) place_ = Place::answer;
  held_ += text;
  return take(true);
}

}  // namespace lanewise::text
