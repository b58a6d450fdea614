#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <lanewise/models/context.h>

#include "schema/arguments.h"

// The options of models as named arguments. Each call refuses a name that it does not know.

namespace lanewise::models {

ModelOptions model_options(const Device& device, std::span<const schema::NamedValue> given);
GenerateOptions generate_options(std::span<const schema::NamedValue> given);
/// Changes those of the options that are among the arguments, and leaves other names unchecked.
void read_generation(schema::Arguments& arguments, GenerateOptions& options);

/// `given` is "auto", "none", "required" or a tool's name.
void choose_tools(ToolChoice& choice, std::string_view given);

// These two also give the messages their "members".
ChatOptions chat_options(std::span<const schema::NamedValue> given,
                         std::vector<ChatMessage>& messages);
GenerateOptions answer_options(std::span<const schema::NamedValue> given,
                               std::vector<ChatMessage>& messages);

}  // namespace lanewise::models
