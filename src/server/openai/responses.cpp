// POST /v1/responses. Nothing is stored, so each request brings its whole history.

#include "server/openai/responses.h"

#include "base/lasting.h"
#include "server/openai/conversation.h"
#include "server/openai/options.h"
#include "server/openai/replies.h"

namespace lanewise::server {
namespace {

void refuse_stored_state(const Field& body) {
  if (const Field previous = body["previous_response_id"]) {
    throw ApiError(400,
                   "'previous_response_id' was not found, because this server stores no responses; "
                   "send the whole history in 'input'",
                   previous.path(), "previous_response_not_found");
  }
  refuse_unless(body["conversation"]);
  refuse_unless(body["prompt"]);
  refuse_unless(body["background"], false);
  refuse_unless(body["context_management"], Json::array());
}

void add_item(Conversation& conversation, const Field& item) {
  const std::string type =
      item["type"]
          ? item["type"].choice({"message", "function_call", "function_call_output", "reasoning"})
          : "message";
  if (type == "message") return conversation.add_message(item);
  if (type == "function_call") return conversation.add_call(item["call_id"], item);
  if (type == "function_call_output")
    return conversation.add_result(item["call_id"], item["output"]);
  for (const Field& part : item["content"].items()) conversation.add_reasoning(part["text"].text());
}

std::string repeated_members(const Field& body, const ServedModel& model) {
  std::string members =
      fmt::format(R"("id":"resp_{}","object":"response","created_at":{},"model":{},"store":false,)"
                  R"("previous_response_id":null,"truncation":"disabled")",
                  random_id(), unix_time(), json_text(model.name));
  static const Json& defaults = lasting(Json::parse(R"({
    "instructions": null, "max_output_tokens": null, "metadata": {}, "parallel_tool_calls": true,
    "reasoning": null, "temperature": null, "top_p": null, "tool_choice": "auto", "tools": [],
    "text": {"format": {"type": "text"}}})"));
  for (const auto& [name, otherwise] : defaults.items())
    members +=
        fmt::format(R"(,"{}":{})", name, json_text(body[name] ? body[name].json() : otherwise));
  return members;
}

}  // namespace

Task response_task(const Field& body, const ServedModel& model) {
  refuse_stored_state(body);
  refuse_unless(body["n"], 1);
  refuse_unless(body["text"]["verbosity"], "medium");
  Task task = start_task(body, model);
  GenerateOptions& options = task.options;
  read_format(body["text"]["format"], body["text"]["format"]["schema"], options);
  const int64_t top = body["top_logprobs"].integer(0, most_top_logprobs).value_or(0);
  if (top > 0) options.logprobs = top;
  for (const Field& included : body["include"].items()) {
    if (included.text() == "message.output_text.logprobs") options.logprobs = top;
  }

  Conversation conversation(body, model);
  if (const std::string instructions = body["instructions"].text_or(""); !instructions.empty())
    conversation.add_instructions(instructions);
  const Field input = body["input"];
  if (input.is_text()) {
    const Json message{{"role", "user"}, {"content", input.text()}};
    conversation.add_message(Field(&message, input.path()));
  } else {
    for (const Field& item : input.items()) add_item(conversation, item);
  }
  options.tool_choice = conversation.tool_choice();
  check_length(input, task.prompts.emplace_back(conversation.prompt(input)), model);
  task.writer = make_response_writer(repeated_members(body, model), model, task.is_stream);
  return task;
}

}  // namespace lanewise::server
