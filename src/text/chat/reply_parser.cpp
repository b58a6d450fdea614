#include "text/chat/reply_parser.h"

#include <string>
#include <utility>

namespace lanewise::text {
namespace {

/// The function to which a header of Harmony addresses its message, if any.
std::string_view recipient_in(std::string_view header) {
  constexpr std::string_view lead = "to=functions.";
  const size_t at = header.find(lead);
  if (at == std::string::npos) return "";
  header.remove_prefix(at + lead.size());
  return header.substr(0, header.find_first_of(" \n<"));
}

}  // namespace

ReplyParser::ReplyParser(const ReplyStart& start, std::string_view chat_template,
                         std::vector<Tool> tools)
    : reasoning_(start) {
  const CallFormat* format = tools.empty() ? nullptr : call_format_of(chat_template, start);
  if (format != nullptr) calls_.emplace(*format, std::move(tools));
}

ReplyParser::Role ReplyParser::role_of_added(std::string_view name, bool is_control) const {
  if (!is_control && calls_ && calls_->is_in_arguments()) return Role::text;
  if (reasoning_.is_markup(name, is_control)) return Role::reasoning_markup;
  if (!is_control) return Role::text;
  const bool marks_calls =
      calls_ && !reasoning_.is_reasoning() && calls_->format().has_marker(name);
  return marks_calls ? Role::call_markup : Role::hidden;
}

TextPiece ReplyParser::with_calls(TextPiece piece) {
  if (calls_ && !piece.is_reasoning) calls_->add(std::exchange(piece.text, ""), false, piece);
  return piece;
}

TextPiece ReplyParser::add_in_harmony(std::string_view text, Role role, std::string_view markup) {
  const bool was_in_header = reasoning_.is_in_header();
  const bool ends_header = was_in_header && markup == "<|message|>";
  const std::string recipient(ends_header ? recipient_in(reasoning_.header()) : "");
  const bool is_passed = role == Role::reasoning_markup || was_in_header;
  TextPiece piece = reasoning_.add(std::string(text).append(is_passed ? markup : ""),
                                   role == Role::reasoning_markup);
  if (calls_->has_tool(recipient)) {
    calls_->begin_call(recipient);
    is_in_call_ = true;
  }
  piece.is_reasoning &= !is_in_call_;
  piece = with_calls(std::move(piece));
  if (is_in_call_ && reasoning_.is_in_header()) {
    calls_->end_call(piece);
    is_in_call_ = false;
  }
  return piece;
}

TextPiece ReplyParser::add(std::string_view text, Role role, std::string_view markup) {
  if (calls_ && calls_->format().is_harmony) return add_in_harmony(text, role, markup);
  if (role != Role::call_markup)
    return with_calls(reasoning_.add(std::string(text).append(markup), !markup.empty()));
  TextPiece piece = with_calls(reasoning_.begin_answer(text));
  calls_->add(markup, true, piece);
  return piece;
}

TextPiece ReplyParser::finish(std::string_view text) {
  TextPiece piece = reasoning_.finish(text);
  piece.is_reasoning &= !is_in_call_;
  if (!calls_ || (piece.is_reasoning && !piece.text.empty())) return piece;
  piece.is_reasoning = false;
  piece = with_calls(std::move(piece));
  calls_->finish(piece);
  return piece;
}

}  // namespace lanewise::text
