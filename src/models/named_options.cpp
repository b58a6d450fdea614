#include "models/named_options.h"

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "base/fail.h"

namespace lanewise::models {
namespace {

using schema::Arguments;

void read_text(Arguments& arguments, std::string_view name, std::string& option) {
  if (arguments.has(name)) option = arguments.get<std::string_view>(name);
}

/// An empty one would leave the answer free.
void read_constraint(Arguments& arguments, std::string_view name, std::string& option) {
  read_text(arguments, name, option);
  if (arguments.has(name) && option.empty()) refuse("'{}' is empty", name);
}

void read_chat(Arguments& arguments, std::vector<ChatMessage>& messages, ChatOptions& options) {
  read_text(arguments, "tools", options.tools);
  read_text(arguments, "chat_template_kwargs", options.variables);
  arguments.read("add_generation_prompt", options.add_generation_prompt);
  if (!arguments.has("members")) return;
  const auto members = arguments.get<std::vector<std::string_view>>("members");
  if (members.size() != messages.size())
    refuse("'members' has {} items, but there are {} messages", members.size(), messages.size());
  for (size_t i = 0; i < members.size(); ++i) messages[i].members = members[i];
}

/// One text counts as a list of one.
std::vector<std::string> stop_strings(const schema::Given& given) {
  if (const auto* one = given.get_if<std::string_view>()) return {std::string(*one)};
  std::vector<std::string> all;
  for (const schema::Value& item : given.held<schema::Value::List>("text or a list"))
    all.emplace_back(schema::convert<std::string_view>(given.item(item)));
  return all;
}

/// A flag asks for the chosen tokens' log-probabilities alone, or for none.
std::optional<int64_t> logprob_count(const schema::Given& given) {
  const bool* flag = given.get_if<bool>();
  if (flag == nullptr) return schema::convert<int64_t>(given);
  return *flag ? std::optional<int64_t>(0) : std::nullopt;
}

/// The list is a token, its bias, the next token, and so on.
std::map<Token, float> token_biases(const schema::Given& given) {
  const auto& items = given.held<schema::Value::List>("a list");
  if (items.size() % 2 != 0) {
    refuse("{}: '{}' has {} numbers, but must have pairs of a token and its bias", given.call,
           given.name, items.size());
  }
  std::map<Token, float> biases;
  for (size_t i = 0; i < items.size(); i += 2) {
    const Scalar token = given.item(items[i]).number();
    const double id = token.to_double();
    if (id != std::floor(id) || std::abs(id) > INT32_MAX)
      refuse("{}: '{}' has the token {}, which is no token id", given.call, given.name, token);
    biases[static_cast<Token>(id)] = schema::convert<float>(given.item(items[i + 1]));
  }
  return biases;
}

}  // namespace

void choose_tools(ToolChoice& choice, std::string_view given) {
  using enum ToolChoice::Mode;
  const bool is_mode = given == "auto" || given == "none" || given == "required";
  choice.mode = given == "auto" ? automatic : (given == "none" ? none : required);
  choice.name = is_mode ? "" : given;
}

void read_generation(Arguments& arguments, GenerateOptions& options) {
  arguments.read("max_tokens", options.max_tokens);
  arguments.read("temperature", options.sampling.temperature);
  arguments.read("top_k", options.sampling.top_k);
  arguments.read("top_p", options.sampling.top_p);
  arguments.read("min_p", options.sampling.min_p);
  arguments.read("repetition_penalty", options.sampling.repetition_penalty);
  arguments.read("presence_penalty", options.presence_penalty);
  arguments.read("frequency_penalty", options.frequency_penalty);
  arguments.read("logit_bias", options.logit_bias, token_biases);
  arguments.read("seed", options.seed);
  arguments.read("stop", options.stop, stop_strings);
  arguments.read("stop_tokens", options.stop_tokens);
  arguments.read("logprobs", options.logprobs, logprob_count);
  arguments.read("n", options.n);
  read_constraint(arguments, "json_schema", options.json_schema);
  read_constraint(arguments, "regex", options.regex);
  read_constraint(arguments, "grammar", options.grammar);
  if (arguments.has("tool_choice"))
    choose_tools(options.tool_choice, arguments.get<std::string_view>("tool_choice"));
  arguments.read("parallel_tool_calls", options.tool_choice.parallel);
}

ModelOptions model_options(const Device& device, std::span<const schema::NamedValue> given) {
  Arguments arguments("Model", given);
  ModelOptions options{.device = device};
  arguments.read("dtype", options.dtype);
  arguments.read("exact_activations", options.exact_activations);
  arguments.read("context", options.context);
  read_text(arguments, "chat_template", options.chat_template);
  arguments.check_all_known();
  return options;
}

GenerateOptions generate_options(std::span<const schema::NamedValue> given) {
  Arguments arguments("generate", given);
  GenerateOptions options;
  read_generation(arguments, options);
  arguments.check_all_known();
  return options;
}

ChatOptions chat_options(std::span<const schema::NamedValue> given,
                         std::vector<ChatMessage>& messages) {
  Arguments arguments("chat", given);
  ChatOptions options;
  read_chat(arguments, messages, options);
  arguments.check_all_known();
  return options;
}

GenerateOptions answer_options(std::span<const schema::NamedValue> given,
                               std::vector<ChatMessage>& messages) {
  Arguments arguments("generate", given);
  GenerateOptions options;
  read_generation(arguments, options);
  read_chat(arguments, messages, options.chat);
  arguments.check_all_known();
  return options;
}

}  // namespace lanewise::models
