#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <lanewise/text/tokenizer.h>

#include "grammar/compiler.h"

namespace lanewise::grammar {

/// What a request asks of its reply. The members are those of `GenerateOptions` and `Prompt`.
struct Constraint {
  std::string_view json_schema;
  std::string_view regex;
  std::string_view grammar;
  ToolChoice tool_choice;
  std::string_view tools;
  bool is_chat = false;
  std::span<const Token> prompt;

  /// Whether it asks nothing, which can be told without a tokenizer.
  bool is_empty() const;
};

/// The grammar of the whole reply, or null if any reply will do. Throws `invalid_argument` with a
/// message that starts with the option's name.
std::shared_ptr<const Grammar> compile(const Constraint& constraint, Compiler& compiler,
                                       const Tokenizer& tokenizer, int64_t vocabulary);

}  // namespace lanewise::grammar
