#include "server/openai/conversation.h"

#include <set>
#include <utility>

#include <lanewise/base/error.h>

#include "base/join.h"
#include "server/openai/options.h"

namespace lanewise::server {
namespace {

/// A string, or a list of text parts, which are joined by newlines.
std::string content_of(const Field& content) {
  if (content.is_text()) return content.text();
  return join(content.items(), "\n", [](const Field& part) {
    if (part.is_text()) return part.text();
    const std::string& type = part["type"].text();
    if (type != "text" && type != "input_text" && type != "output_text" && type != "refusal")
      part.refuse("has the type '{:.40}', but the model reads only text", type);
    return part.first_of({"text", "refusal"}).text();
  });
}

/// Templates take an object, which the text of a call that was cut short is not.
Json arguments_of(const Field& arguments) {
  if (!arguments.is_text()) return arguments ? arguments.object() : Json::object();
  if (arguments.text().empty()) return Json::object();
  try {
    if (Json parsed = parse_json("", arguments.text()); parsed.is_object()) return parsed;
  } catch (const ApiError&) {  // NOLINT(bugprone-empty-catch): the text is kept below
  }
  return {{"invalid_arguments", arguments.text()}};
}

/// Chat Completions nests a function's members under "function", and Responses does not.
Field function_of(const Field& tool) {
  if (tool["type"]) tool["type"].choice({"function"});
  return tool["function"] ? tool["function"] : tool;
}

Json tool_of(const Field& function) {
  if (function["name"].text().empty()) function["name"].refuse("is empty");
  Json described{{"name", function["name"].text()}};
  described["description"] = function["description"].text_or("");
  described["parameters"] = function["parameters"]
                                ? function["parameters"].object()
                                : Json{{"type", "object"}, {"properties", Json::object()}};
  if (function["strict"].flag_or(false)) described["strict"] = true;
  return {{"type", "function"}, {"function", std::move(described)}};
}

ToolChoice::Mode mode_of(const Field& mode) {
  const std::string& name = mode.choice({"auto", "none", "required"});
  if (name == "auto") return ToolChoice::Mode::automatic;
  return name == "none" ? ToolChoice::Mode::none : ToolChoice::Mode::required;
}

}  // namespace

Conversation::Conversation(const Field& body, const ServedModel& model) : model_(model) {
  read_tools(body);
  read_variables(body);
}

void Conversation::read_tools(const Field& body) {
  const Field choice = body["tool_choice"];
  std::set<std::string> allowed;
  if (choice.is_text()) {
    tool_choice_.mode = mode_of(choice);
  } else if (choice["type"].text_or("") == "allowed_tools") {
    const Field list = choice["allowed_tools"] ? choice["allowed_tools"] : choice;
    tool_choice_.mode = mode_of(list["mode"]);
    for (const Field& tool : list["tools"].items())
      allowed.insert(function_of(tool)["name"].text());
    if (allowed.empty()) list["tools"].refuse("is empty");
  } else if (choice) {
    tool_choice_ = {ToolChoice::Mode::required, function_of(choice)["name"].text()};
  }
  tool_choice_.parallel = body["parallel_tool_calls"].flag_or(true);

  Json tools = Json::array();
  std::set<std::string> names;
  for (const Field& tool : body["tools"].items()) {
    const Field name = function_of(tool)["name"];
    if (!names.insert(name.text()).second) name.refuse("repeats the name '{:.64}'", name.text());
    if (allowed.empty() || allowed.contains(name.text()))
      tools.push_back(tool_of(function_of(tool)));
  }
  if (choice && !choice.is_text() && allowed.empty()) allowed = {tool_choice_.name};
  for (const std::string& name : allowed) {
    if (!names.contains(name)) choice.refuse("names '{:.64}', which is not among the tools", name);
  }
  if (!tools.empty()) {
    options_.tools = json_text(tools);
  } else if (std::exchange(tool_choice_, {}).mode == ToolChoice::Mode::required) {
    choice.refuse("requires a call, but there are no tools");
  }
}

void Conversation::read_variables(const Field& body) {
  const std::string& usual = model_.defaults.chat.variables;
  Json variables = usual.empty() ? Json::object() : parse_json("", usual);
  const Field effort =
      body["reasoning_effort"] ? body["reasoning_effort"] : body["reasoning"]["effort"];
  if (effort) {
    variables["reasoning_effort"] = effort.text();
    variables["enable_thinking"] = effort.text() != "none";
  }
  if (const Field given = body["chat_template_kwargs"]) {
    constexpr size_t most_variables = 256;
    if (given.object().size() > most_variables)
      given.refuse("has more than {} members", most_variables);
    variables.update(given.object());
  }
  options_.variables = json_text(variables);
  options_.add_generation_prompt = body["add_generation_prompt"].flag_or(true);
}

Message& Conversation::assistant_turn() {
  if (history_.empty() || history_.back().role != "assistant") history_.push_back({"assistant"});
  return history_.back();
}

void Conversation::add_message(const Field& given) {
  const std::string& role =
      given["role"].choice({"system", "developer", "user", "assistant", "tool"});
  refuse_unless(given["audio"]);
  refuse_unless(given["function_call"]);
  const Field content = given.first_of({"content", "refusal"});
  if (!content && role != "assistant") content.refuse("is required");
  Message message{.role = role,
                  .content = content_of(content),
                  .reasoning = given.first_of({"reasoning_content", "reasoning"}).text_or(""),
                  .name = given["name"].text_or(""),
                  .call_id = given["tool_call_id"].text_or("")};
  if (role == "assistant" && has_only_reasoning()) {
    append_paragraph(history_.back().reasoning, message.reasoning);
    history_.back().content = std::move(message.content);
  } else {
    history_.push_back(std::move(message));
  }
  for (const Field& call : given["tool_calls"].items()) {
    if (role != "assistant") call.refuse("is in a message that is not the assistant's");
    add_call(call["id"], function_of(call));
  }
}

bool Conversation::has_only_reasoning() const {
  return !history_.empty() && history_.back().role == "assistant" &&
         history_.back().content.empty() && history_.back().calls.empty();
}

void Conversation::add_instructions(const std::string& text) {
  history_.push_back({"system", text});
}

void Conversation::add_reasoning(const std::string& text) {
  if (!has_only_reasoning()) history_.push_back({"assistant"});
  append_paragraph(history_.back().reasoning, text);
}

void Conversation::add_call(const Field& id, const Field& function) {
  assistant_turn().calls.push_back(
      {id.text_or(""), function["name"].text(), arguments_of(function["arguments"])});
}

void Conversation::add_result(const Field& id, const Field& output) {
  history_.push_back({.role = "tool", .content = content_of(output), .call_id = id.text()});
}

Prompt Conversation::prompt(const Field& field) const {
  if (history_.empty()) field.refuse("must have at least one message");
  try {
    return prompt_of_history(model_.tokenizer, history_, options_);
  } catch (const Error&) {
    const ApiError error = ApiError::of_refusal();
    // The library names the template's file, which is none of a client's business.
    std::string message = error.what();
    if (message.starts_with("the chat template of "))
      message.replace(0, message.find(": "), "the chat template");
    throw ApiError(error.status, message, error.param.empty() ? field.path() : error.param);
  }
}

}  // namespace lanewise::server
