#pragma once

#include <string>
#include <vector>

#include <lanewise/models/generation.h>

#include "server/openai/json.h"

namespace lanewise::server {

/// A message of a conversation, in either API.
struct Message {
  struct Call {
    std::string id;
    std::string name;
    Json arguments;  ///< An object.

    bool operator==(const Call&) const = default;
  };

  bool instructs() const { return role == "system" || role == "developer"; }
  bool operator==(const Message&) const = default;

  std::string role;
  std::string content;
  std::string reasoning;
  std::string name;
  std::string call_id;  ///< Of the call that a tool's message answers.
  std::vector<Call> calls;
};

using History = std::vector<Message>;

/// Puts a blank line between the two, unless one is empty.
void append_paragraph(std::string& text, const std::string& more);

/// Templates accept fewer histories than OpenAI's API does, and a client cannot change what it has
/// sent before. So a history that the template refuses is restated in a plainer form, which keeps
/// all its text. If that fails too, this throws the first refusal.
Prompt prompt_of_history(const Tokenizer& tokenizer, History history, const ChatOptions& options);

}  // namespace lanewise::server
