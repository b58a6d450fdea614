#include <array>

#include <lanewise/models/generation.h>

#include "text/tokenizer_parts.h"

namespace lanewise {

Prompt Prompt::of_text(const Tokenizer& tokenizer, std::string_view text) {
  return {tokenizer.encode(text), Kind::text};
}

Prompt Prompt::of_chat(const Tokenizer& tokenizer, const std::vector<ChatMessage>& messages,
                       const ChatOptions& options) {
  Prompt prompt(text::prompt_to_answer(tokenizer, messages, options), Kind::chat);
  prompt.tools = options.tools;
  return prompt;
}

std::string_view stop_reason_name(StopReason reason) {
  constexpr auto names = std::to_array<std::string_view>(
      {"none", "stop_token", "max_tokens", "context_full", "stop_string", "cancelled"});
  return names.at(static_cast<size_t>(reason));
}

void Completion::append(const ReplyPiece& piece) {
  if (piece.token) tokens.push_back(*piece.token);
  (piece.text.is_reasoning ? reasoning : text) += piece.text.text;
  for (const ToolCallPiece& call : piece.text.calls) {
    if (call.index == std::ssize(tool_calls)) tool_calls.push_back({call.name});
    tool_calls.back().arguments += call.arguments;
  }
  if (piece.logprobs) logprobs.push_back(*piece.logprobs);
  stop_reason = piece.stop_reason;
}

}  // namespace lanewise
