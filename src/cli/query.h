#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lanewise/models/generation.h>

namespace lanewise::cli {

/// What a model is asked, by the command line or by a line of a file of prompts.
struct Query {
  std::variant<std::string, std::vector<ChatMessage>, std::vector<Token>> prompt;
  std::optional<std::string> system;
  bool is_raw = false;
  GenerateOptions options;

  /// The chat to answer. A text is a user's message, unless it is raw or the model has no chat
  /// template.
  std::optional<std::vector<ChatMessage>> chat(const Tokenizer& tokenizer) const;
  Prompt tokens(const Tokenizer& tokenizer) const;
};

/// Reads a JSON string, or an object with "prompt" or "messages", an "id" and options, over what
/// `query` holds. Throws `invalid_argument`. `id` gets the JSON of the id even then.
void read_query(std::string_view line, Query& query, std::string& id);

}  // namespace lanewise::cli
