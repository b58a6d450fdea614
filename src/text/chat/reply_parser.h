#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <lanewise/text/tokenizer.h>

#include "text/chat/call_parser.h"
#include "text/chat/reasoning_parser.h"

namespace lanewise::text {

/// Turns a reply into reasoning, content and tool calls as the text comes.
class [[gnu::visibility("hidden")]] ReplyParser {
 public:
  /// What a token is to the parser.
  enum class Role : uint8_t {
    text,
    hidden,
    reasoning_markup,
    call_markup,  ///< A control token, which is not shown if it turns out to mark nothing.
  };

  /// It finds no calls if there are no tools or the template has no known format.
  ReplyParser(const ReplyStart& start, std::string_view chat_template, std::vector<Tool> tools);

  Role role_of_added(std::string_view name, bool is_control) const;

  /// `text` has the characters that the token completes, and `markup` its name if it is markup.
  TextPiece add(std::string_view text, Role role, std::string_view markup);
  TextPiece finish(std::string_view text);

 private:
  /// Passes the answer in it on to the parser of calls.
  TextPiece with_calls(TextPiece piece);
  TextPiece add_in_harmony(std::string_view text, Role role, std::string_view markup);

  ReasoningParser reasoning_;
  std::optional<CallParser> calls_;
  bool is_in_call_ = false;  // Whether Harmony's current message is addressed to a tool.
};

}  // namespace lanewise::text
