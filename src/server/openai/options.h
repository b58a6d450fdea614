#pragma once

#include "engine/settings.h"
#include "server/openai/task.h"

// The fields that the endpoints share, with the names that vLLM and llama.cpp give their own.

namespace lanewise::server {

using engine::most_top_logprobs;

/// Refuses each known field that would change the reply, and is not supported.
void refuse_unsupported(const Field& body);

/// A task without prompts or a writer. It has the token limit, sampling, stops, `n` and grammars.
Task start_task(const Field& body, const ServedModel& model);

/// `format` has a "type", and `schema` is where it would have its schema.
void read_format(const Field& format, const Field& schema, GenerateOptions& options);

/// Refuses the field unless it is absent, or has the value that changes nothing.
void refuse_unless(const Field& field, const Json& neutral = nullptr);

/// Refuses a prompt that is empty, or leaves no room for a reply.
void check_length(const Field& field, const Prompt& prompt, const ServedModel& model);

}  // namespace lanewise::server
