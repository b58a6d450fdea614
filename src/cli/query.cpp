#include "cli/query.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json_error.h"
#include "cli/parse.h"
#include "formats/foreign_file.h"
#include "models/named_options.h"
#include "text/unicode/utf8.h"

namespace lanewise::cli {
namespace {

using Json = nlohmann::ordered_json;  // A chat template may print an object's members.
using schema::Value;

Json parse_line(std::string_view line) {
  static constexpr int deepest = 100;
  text::check_utf8("the line", line);
  try {
    return Json::parse(line, [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
      if (depth > deepest) refuse("its JSON is past the limit of {} levels of nesting", deepest);
      return true;
    });
  } catch (const Json::parse_error& error) {
    std::string_view reason = json_error_reason(error);
    reason = reason.substr(reason.find(": ") + 2);
    const size_t shown = std::clamp<size_t>(error.byte, 12, line.size() + 12) - 12;
    refuse("it is not one whole JSON value: at column {}, near '{}': {}", error.byte,
           excerpt(line.substr(shown)), excerpt(reason, 200));
  } catch (const Json::out_of_range&) {
    refuse("its JSON has a number that is too large");
  }
}

Value number_value(const Json& number) {
  if (number.is_number_unsigned()) return {Scalar(number.get<uint64_t>())};
  if (number.is_number_integer()) return {Scalar(number.get<int64_t>())};
  // pandas writes 20.0 for 20 in a column that has gaps.
  const auto real = number.get<double>();
  const bool is_whole = real == std::floor(real) && std::abs(real) <= 0x1p53;
  return {is_whole ? Scalar(static_cast<int64_t>(real)) : Scalar(real)};
}

/// An object becomes the list of its values, so the members that take lists must refuse it.
Value json_value(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_number()) return number_value(json);
  if (json.is_string()) return {std::string_view(json.get_ref<const std::string&>())};
  Value::List items;
  for (const Json& item : json) items.push_back(json_value(item));
  return {std::move(items)};
}

/// The keys of JSON are texts, and those of "logit_bias" stand for tokens.
Value bias_value(const Json& biases) {
  if (!biases.is_object()) refuse(R"('logit_bias' must be an object, such as {{"50256": -100}})");
  Value::List items;
  for (const auto& item : biases.items()) {
    try {
      items.push_back({Scalar(parse_integer<Token>(item.key()))});
    } catch (const Error&) {
      refuse("'logit_bias' has the key '{}', but needs token ids", excerpt(item.key()));
    }
    items.push_back(json_value(item.value()));
  }
  return {std::move(items)};
}

std::vector<ChatMessage> chat_messages(const Json& list) {
  if (!list.is_array()) refuse("'messages' must be a list, even of one message");
  std::vector<ChatMessage> messages;
  for (const Json& message : list) {
    if (!message.contains("role") || !message["role"].is_string())
      refuse("message {} must be an object with a 'role'", messages.size() + 1);
    messages.push_back({.role = message["role"].get<std::string>(), .members = message.dump()});
  }
  return messages;
}

decltype(Query::prompt) text_or_tokens(const schema::Given& given) {
  if (const auto* text = given.get_if<std::string_view>()) return std::string(*text);
  const auto& items = given.held<Value::List>("text or a list of token ids");
  if (!items.empty() && std::holds_alternative<Value::List>(items[0].held))
    refuse("'prompt' must be text or a list of token ids; a chat goes in 'messages'");
  return schema::convert<std::vector<Token>>(given);
}

/// As JSON text. An empty list or object is the same as none.
std::string text_unless_empty(const Json& json) { return json.empty() ? "" : json.dump(); }

/// The parser rounds an integer past 64 bits to a double, which would be another line's id.
void check_id(const Json& json) {
  if (json.is_number_float() && std::abs(json.get<double>()) >= 0x1p63)
    refuse("'id' has a number that is too large to be copied exactly; write it as a string");
  if (json.is_structured()) std::for_each(json.begin(), json.end(), check_id);
}

void read_members(const Json& object, Query& query) {
  for (const char* name : {"prompt", "stop", "stop_tokens", "tool_choice"}) {
    if (object.contains(name) && object[name].is_object()) refuse("'{}' cannot be an object", name);
  }
  const Json none;
  const Json& given_schema = object.contains("json_schema") ? object["json_schema"] : none;
  const std::string schema_text = given_schema.dump();
  std::vector<schema::NamedValue> values;
  for (auto item = object.begin(); item != object.end(); ++item) {
    const bool is_bias = item.key() == "logit_bias" && !item->is_null();
    values.push_back({item.key(), is_bias ? bias_value(*item) : json_value(*item)});
    if (&*item == &given_schema && item->is_object())
      values.back().value = {std::string_view(schema_text)};
  }
  schema::Arguments arguments("generate", values);
  const bool has_prompt = arguments.has("prompt");
  arguments.read("prompt", query.prompt, text_or_tokens);
  const bool has_messages = arguments.has("messages");
  if (has_messages) query.prompt = chat_messages(object["messages"]);
  arguments.has("id");
  arguments.read("raw", query.is_raw);
  if (arguments.has("system")) query.system = arguments.get<std::string_view>("system");
  ChatOptions& chat = query.options.chat;
  if (arguments.has("tools")) chat.tools = text_unless_empty(object["tools"]);
  if (arguments.has("chat_template_kwargs"))
    chat.variables = text_unless_empty(object["chat_template_kwargs"]);
  models::read_generation(arguments, query.options);
  arguments.check_all_known();
  if (has_prompt == has_messages)
    refuse("it must have 'prompt' or 'messages', and has {}", has_prompt ? "both" : "neither");
}

}  // namespace

std::optional<std::vector<ChatMessage>> Query::chat(const Tokenizer& tokenizer) const {
  const auto* given = std::get_if<std::vector<ChatMessage>>(&prompt);
  const bool wants_chat =
      given != nullptr || system || !options.chat.tools.empty() || !options.chat.variables.empty();
  const bool has_ids = std::holds_alternative<std::vector<Token>>(prompt);
  if (wants_chat && (is_raw || has_ids)) {
    refuse("{} can have no messages, system message, tools or template variables",
           has_ids ? "a prompt of token ids" : "a raw prompt");
  }
  if (!wants_chat && (is_raw || has_ids || tokenizer.chat_template().empty())) return std::nullopt;
  std::vector<ChatMessage> messages =
      given != nullptr ? *given : std::vector<ChatMessage>{{"user", std::get<std::string>(prompt)}};
  if (system) messages.insert(messages.begin(), {"system", *system});
  return messages;
}

Prompt Query::tokens(const Tokenizer& tokenizer) const {
  if (const auto messages = chat(tokenizer))
    return Prompt::of_chat(tokenizer, *messages, options.chat);
  if (const auto* text = std::get_if<std::string>(&prompt))
    return Prompt::of_text(tokenizer, *text);
  return {std::get<std::vector<Token>>(prompt), Prompt::Kind::text};
}

void read_query(std::string_view line, Query& query, std::string& id) {
  const Json json = parse_line(line);
  if (json.is_string()) {
    query.prompt = json.get<std::string>();
  } else if (json.is_object()) {
    if (json.contains("id")) {
      check_id(json["id"]);
      id = json["id"].dump();
    }
    read_members(json, query);
  } else {
    refuse("it is a JSON {}, but each line must be one string or one object", json.type_name());
  }
}

}  // namespace lanewise::cli
