#pragma once

#include <string>

#include "server/openai/history.h"
#include "server/openai/task.h"

namespace lanewise::server {

/// The messages and tools of a request, as a chat template takes them.
class Conversation {
 public:
  /// Reads `tools`, `tool_choice`, `parallel_tool_calls` and the template's variables.
  Conversation(const Field& body, const ServedModel& model);

  /// A message with a role and content, and in Chat Completions with calls or a call's id.
  void add_message(const Field& given);
  void add_instructions(const std::string& text);

  // In Responses, the parts of a turn are items of their own.
  void add_reasoning(const std::string& text);
  void add_call(const Field& id, const Field& function);
  void add_result(const Field& id, const Field& output);

  const ToolChoice& tool_choice() const { return tool_choice_; }
  /// `field` is blamed for what the template refuses.
  Prompt prompt(const Field& field) const;

 private:
  void read_tools(const Field& body);
  void read_variables(const Field& body);
  /// The last message if it is the assistant's, and else a new one.
  Message& assistant_turn();
  /// Whether the last message is the assistant's, and still lacks its answer.
  bool has_only_reasoning() const;

  const ServedModel& model_;
  History history_;
  ChatOptions options_;
  ToolChoice tool_choice_;
};

}  // namespace lanewise::server
