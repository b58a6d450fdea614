#pragma once

#include <memory>
#include <span>
#include <vector>

#include "text/chat/reply_formats.h"
#include "text/chat/templates.h"
#include "text/encoding/codec.h"

namespace lanewise::text {

/// What a `Tokenizer` refers to.
struct [[gnu::visibility("hidden")]] TokenizerParts {
  std::shared_ptr<const Codec> codec;
  ChatTemplates templates;
  std::vector<Token> stop_tokens;  ///< Those that its files name.
};

/// The same tokenizer with other templates.
Tokenizer with_templates(const Tokenizer& tokenizer, ChatTemplates templates);

/// The added tokens that its template writes between messages. Some models, such as DeepSeek's, do
/// not mark them as control tokens.
std::vector<Token> turn_markers_of(const Tokenizer& tokenizer);

/// The tokens that end a text, and those with which its template ends an assistant's turn.
std::vector<Token> stop_tokens_of(const Tokenizer& tokenizer);

/// Without a prompt, it assumes the template's usual one.
ReplyStart start_of_reply(const Tokenizer& tokenizer, std::span<const Token> prompt);

/// The prompt that a model is asked to answer. It is that of `encode_chat`, unless the template
/// would drop or garble content that is a list of text parts. The parts are then joined for it.
/// Throws `invalid_argument` if the template skips a message or ignores the tools, or if a
/// message has a part that is not text.
std::vector<Token> prompt_to_answer(const Tokenizer& tokenizer,
                                    const std::vector<ChatMessage>& messages,
                                    const ChatOptions& options);

}  // namespace lanewise::text
