#pragma once

#include "server/openai/task.h"

// The fields that the endpoints share, with the names that vLLM and llama.cpp give their own.

namespace lanewise::server {

inline constexpr int64_t most_top_logprobs = 20;
inline constexpr int64_t most_token_limit = int64_t{1} << 53;

/// Sampling, penalties, stops, `n` and grammars. A known field that would change the reply and is
/// not supported is refused.
GenerateOptions read_options(const Field& body, const ServedModel& model);

/// `format` has a "type", and `schema` is where it would have its schema.
void read_format(const Field& format, const Field& schema, GenerateOptions& options);

/// Refuses the field unless it is absent, or has the value that changes nothing.
void refuse_unless(const Field& field, const Json& neutral = nullptr);

/// Refuses a prompt that is empty, or leaves no room for a reply.
void check_length(const Field& field, const Prompt& prompt, const ServedModel& model);

}  // namespace lanewise::server
