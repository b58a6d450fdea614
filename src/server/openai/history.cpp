#include "server/openai/history.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <lanewise/base/error.h>

#include "text/tokenizer_parts.h"

namespace lanewise::server {
namespace {

void name_developer_system(History& history) {
  for (Message& message : history) {
    if (message.instructs()) message.role = "system";
  }
}

/// Many templates read only the first message for instructions.
void join_leading_instructions(History& history) {
  if (history.empty() || !history[0].instructs()) return;
  const auto end = std::ranges::find_if_not(history, &Message::instructs);
  for (auto more = history.begin() + 1; more != end; ++more)
    append_paragraph(history[0].content, more->content);
  history.erase(history.begin() + 1, end);
}

/// For a template that shows only a message's first call. Each is followed by its result.
void separate_calls(History& history) {
  History all;
  for (auto next = history.begin(); next != history.end();) {
    Message& turn = *next++;
    std::vector<Message::Call> calls = std::exchange(turn.calls, {});
    if (calls.empty()) all.push_back(std::move(turn));
    const auto end = std::find_if(next, history.end(), [&](const Message& message) {
      return calls.empty() || message.role != "tool";
    });
    std::multimap<std::string, Message> results;
    for (; next != end; ++next) results.emplace(next->call_id, *next);
    for (Message::Call& call : calls) {
      all.push_back(std::exchange(turn, {"assistant"}));
      const auto result = results.lower_bound(call.id);
      const bool has_result = result != results.end() && result->first == call.id;
      all.back().calls.push_back(std::move(call));
      if (has_result) all.push_back(std::move(results.extract(result).mapped()));
    }
    for (auto& [id, result] : results) all.push_back(std::move(result));
  }
  history = std::move(all);
}

/// Mistral's templates need ids of nine characters.
void renumber_calls(History& history) {
  std::map<std::string, size_t> numbers;
  const auto renumber = [&](std::string& id) {
    id = fmt::format("call{:05}", numbers.emplace(id, numbers.size()).first->second);
  };
  for (Message& message : history) {
    for (Message::Call& call : message.calls) renumber(call.id);
    if (message.role == "tool") renumber(message.call_id);
  }
}

/// gpt-oss's template takes one text before a call.
void join_reasoning_and_preamble(History& history) {
  for (Message& message : history) {
    if (message.calls.empty() || message.content.empty()) continue;
    append_paragraph(message.reasoning, message.content);
    message.content = std::exchange(message.reasoning, "");
  }
}

void give_later_instructions_to_the_user(History& history) {
  name_developer_system(history);
  for (size_t i = 1; i < history.size(); ++i) {
    if (history[i].instructs()) history[i].role = "user";
  }
}

void give_first_instructions_to_the_user(History& history) {
  if (history.size() < 2 || !history[0].instructs() || history[1].role != "user") return;
  append_paragraph(history[0].content, history[1].content);
  history[1].content = std::move(history[0].content);
  history.erase(history.begin());
}

/// For templates in which the user and the assistant take turns, and calls do not count as a turn.
void alternate_turns(History& history) {
  History all;
  for (Message& message : history) {
    const std::string before = all.empty() ? "" : all.back().role;
    if (message.role == before && before != "tool" && all.back().calls.empty()) {
      append_paragraph(all.back().content, message.content);
      append_paragraph(all.back().reasoning, message.reasoning);
      all.back().calls = std::move(message.calls);
      continue;
    }
    if (message.role == "user" && before == "tool") all.push_back({"assistant", " "});
    all.push_back(std::move(message));
  }
  history = std::move(all);
}

ChatMessage chat_message_of(const Message& message) {
  Json members = Json::object();
  if (!message.reasoning.empty()) members["reasoning_content"] = message.reasoning;
  if (!message.name.empty()) members["name"] = message.name;
  if (!message.call_id.empty()) members["tool_call_id"] = message.call_id;
  for (const auto& [id, name, arguments] : message.calls) {
    Json call{{"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}};
    if (!id.empty()) call["id"] = id;
    members["tool_calls"].push_back(std::move(call));
  }
  return {message.role, message.content, json_text(members)};
}

}  // namespace

void append_paragraph(std::string& text, const std::string& more) {
  if (!text.empty() && !more.empty()) text += "\n\n";
  text += more;
}

Prompt prompt_of_history(const Tokenizer& tokenizer, History history, const ChatOptions& options) {
  const auto template_has = [&](std::string_view words) {
    return tokenizer.parts().templates.source(!options.tools.empty()).find(words) !=
           std::string::npos;
  };
  join_leading_instructions(history);
  if (!template_has("'developer'") && !template_has("\"developer\""))
    name_developer_system(history);
  if (template_has("tool_calls[0]")) separate_calls(history);

  std::optional<Error> refusal;
  const auto attempt = [&](const History& form) -> std::optional<Prompt> {
    std::vector<ChatMessage> chat;
    for (const Message& message : form) chat.push_back(chat_message_of(message));
    try {
      return Prompt::of_chat(tokenizer, chat, options);
    } catch (const Error& error) {
      if (!refusal) refusal = error;
      return std::nullopt;
    }
  };
  if (std::optional<Prompt> prompt = attempt(history)) return *std::move(prompt);
  // Each change is tried alone, and then on top of those before it.
  for (const bool accumulates : {false, true}) {
    for (const auto change : {renumber_calls, give_later_instructions_to_the_user, alternate_turns,
                              join_reasoning_and_preamble, give_first_instructions_to_the_user}) {
      History form = history;
      change(form);
      if (form == history) continue;
      if (std::optional<Prompt> prompt = attempt(form)) return *std::move(prompt);
      if (accumulates) history = std::move(form);
    }
  }
  throw Error(*refusal);
}

}  // namespace lanewise::server
