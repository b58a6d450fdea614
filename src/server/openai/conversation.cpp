#include "server/openai/conversation.h"

#include <set>
#include <utility>

#include "server/openai/options.h"

namespace lanewise::server {
namespace {

/// A string, or a list of several text parts.
Json content_of(const Field& content) {
  if (content.is_text()) return content.text();
  Json parts = Json::array();
  for (const Field& part : content.items()) {
    const std::string type = part.is_text() ? "text" : part["type"].text();
    if (type != "text" && type != "input_text" && type != "output_text" && type != "refusal")
      part.refuse("has the type '{:.40}', but the model reads only text", type);
    const Field text = part.is_text() ? part : part.first_of({"text", "refusal"});
    parts.push_back({{"type", "text"}, {"text", text.text()}});
  }
  if (parts.size() > 1) return parts;
  return parts.empty() ? Json("") : parts[0]["text"];
}

std::string joined_text(const Json& content) {
  if (content.is_string()) return content;
  std::string text;
  for (const Json& part : content) text += (text.empty() ? "" : "\n") + part.value("text", "");
  return text;
}

/// Templates take an object. The text of a call that was cut short is passed on as it is.
Json arguments_of(const Field& arguments) {
  if (!arguments.is_text()) return arguments ? arguments.object() : Json::object();
  if (arguments.text().empty()) return Json::object();
  try {
    return parse_json("", arguments.text());
  } catch (const ApiError&) {
    return arguments.text();
  }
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

bool knows_developer_role(const Tokenizer& tokenizer) {
  const std::string_view source = tokenizer.chat_template();
  return source.find("'developer'") != std::string::npos ||
         source.find("\"developer\"") != std::string::npos;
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

void Conversation::add(const std::string& role, Json content) {
  const bool completes_turn = std::exchange(awaits_answer_, false) && role == "assistant";
  if (completes_turn) {
    messages_.back()["content"] = std::move(content);
  } else if (role == "system" && messages_.size() == 1 && messages_[0]["role"] == "system") {
    // Many templates take one system message, and drop or refuse a second.
    Json& first = messages_[0]["content"];
    if (!first.is_string()) first = joined_text(first);
    first.get_ref<std::string&>() += "\n\n" + joined_text(content);
  } else {
    messages_.push_back({{"role", role}, {"content", std::move(content)}});
  }
}

Json& Conversation::assistant_turn() {
  if (messages_.empty() || messages_.back()["role"] != "assistant") add("assistant", "");
  return messages_.back();
}

void Conversation::add_message(const Field& message) {
  std::string role = message["role"].choice({"system", "developer", "user", "assistant", "tool"});
  // A template that knows the role may still read only the first message for instructions.
  const bool follows_system = messages_.size() == 1 && messages_[0]["role"] != "user";
  if (role == "developer" && (follows_system || !knows_developer_role(model_.tokenizer)))
    role = "system";
  refuse_unless(message["audio"]);
  refuse_unless(message["function_call"]);
  const Field content = message.first_of({"content", "refusal"});
  if (!content && role != "assistant") content.refuse("is required");
  add(role, content_of(content));
  for (const char* name : {"name", "tool_call_id", "reasoning_content", "reasoning"}) {
    if (message[name]) messages_.back()[name] = message[name].text();
  }
  for (const Field& call : message["tool_calls"].items()) {
    if (role != "assistant") call.refuse("is in a message that is not the assistant's");
    add_call(call["id"], function_of(call));
  }
}

void Conversation::add_instructions(const std::string& text) { add("system", text); }

void Conversation::add_reasoning(const std::string& text) {
  add("assistant", "");
  Json& reasoning = messages_.back()["reasoning_content"];
  if (reasoning.is_null()) reasoning = "";
  reasoning.get_ref<std::string&>() += text;
  awaits_answer_ = true;
}

void Conversation::add_call(const Field& id, const Field& function) {
  Json call{
      {"type", "function"},
      {"function",
       {{"name", function["name"].text()}, {"arguments", arguments_of(function["arguments"])}}}};
  if (id) call["id"] = id.text();
  assistant_turn()["tool_calls"].push_back(std::move(call));
}

void Conversation::add_result(const Field& id, const Field& output) {
  add("tool", content_of(output));
  messages_.back()["tool_call_id"] = id.text();
}

Prompt Conversation::prompt(const Field& field) const {
  if (messages_.empty()) field.refuse("must have at least one message");
  std::vector<ChatMessage> chat;
  for (const Json& message : messages_) chat.push_back({message["role"], "", json_text(message)});
  try {
    return Prompt::of_chat(model_.tokenizer, chat, options_);
  } catch (const Error&) {
    ApiError error = ApiError::of_refusal();
    if (error.param.empty()) error.param = field.path();
    throw ApiError(std::move(error));
  }
}

}  // namespace lanewise::server
