#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <lanewise/text/tokenizer.h>

// The grammar of a whole reply to a chat: free reasoning, and then the answer or tool calls.

namespace lanewise::text {

struct ReplyRules {
  std::string_view tools;  ///< As in `ChatOptions`. It may be empty.
  ToolChoice choice;
  /// An xgrammar structural-tag format object as JSON for the answer, or empty if that is free.
  std::string answer;
  /// Gives the format object for a tool's arguments. `style` is xgrammar's, such as "json" or
  /// "qwen_xml". It throws for a strict tool whose schema cannot be enforced, and relaxes
  /// another's.
  std::function<std::string(std::string_view tool, std::string_view schema, std::string_view style,
                            bool is_strict)>
      arguments;
};

/// An xgrammar structural-tag format object as JSON for the reply to this chat prompt, or empty if
/// nothing needs enforcing. It names control tokens by id, in `token` formats.
///
/// Throws `invalid_argument` if the choice asks for a call that cannot be made: there are no tools,
/// none has the name, or the template has no known format of calls.
std::string reply_grammar(const Tokenizer& tokenizer, std::span<const Token> prompt,
                          const ReplyRules& rules);

/// Whether xgrammar's styles of arguments spell this control token, as they do Gemma's quote. The
/// matcher's vocabulary must give such a token its name as its text.
bool is_spelled_in_arguments(const Tokenizer& tokenizer, Token token);

}  // namespace lanewise::text
