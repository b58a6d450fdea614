#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/models/generation.h>

#include "server/openai/field.h"

// OpenAI's endpoints, without HTTP or an engine. Each reads a request's body into a task, or
// throws.

namespace lanewise::server {

/// What the endpoints need to know of the model.
struct ServedModel {
  std::string name;
  Tokenizer tokenizer;
  ModelConfig config;
  int64_t context = 0;
  GenerateOptions defaults;  ///< For what a request leaves out.
};

struct Usage {
  int64_t prompt_tokens = 0;
  int64_t cached_tokens = 0;
  int64_t completion_tokens = 0;
  int64_t reasoning_tokens = 0;
};

/// Writes a task's replies in its endpoint's form. Each call appends to `out`: the next events of a
/// stream, or else, at the end, the whole body.
class ReplyWriter {
 public:
  virtual ~ReplyWriter() = default;

  virtual void begin(std::string& out) = 0;
  /// Comes before that prompt's pieces. `scores` has one for each token after the first, if the
  /// task asked for them.
  virtual void add_prompt(std::string& /*out*/, int64_t /*prompt*/,
                          const std::vector<TokenLogprobs>& /*scores*/) {}
  /// The index of completion i of prompt p is p * n + i.
  virtual void add(std::string& out, const ReplyPiece& piece) = 0;
  virtual void end(std::string& out, const Usage& usage) = 0;
  /// Ends a stream in place of `end`.
  virtual void fail(std::string& out, const ApiError& error) = 0;
};

struct Task {
  std::vector<Prompt> prompts;
  GenerateOptions options;
  bool scores_prompts = false;
  bool is_stream = false;
  std::unique_ptr<ReplyWriter> writer;  ///< It refers to the `ServedModel`.
};

Task chat_task(const Field& body, const ServedModel& model);
Task completion_task(const Field& body, const ServedModel& model);
Task response_task(const Field& body, const ServedModel& model);

// These need no engine, and give the response's body.

Json tokenize(const Field& body, const ServedModel& model);
Json detokenize(const Field& body, const ServedModel& model);

}  // namespace lanewise::server
