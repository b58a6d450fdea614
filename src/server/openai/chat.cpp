// POST /v1/chat/completions

#include <memory>
#include <vector>

#include "server/openai/conversation.h"
#include "server/openai/options.h"
#include "server/openai/replies.h"

namespace lanewise::server {
namespace {

Json call_json(const std::string& name, const std::string& arguments) {
  return {{"id", random_call_id()},
          {"type", "function"},
          {"function", {{"name", name}, {"arguments", arguments}}}};
}

class ChatWriter final : public ChoicesWriter {
 public:
  ChatWriter(const Field& body, const ServedModel& model, const Task& task)
      : ChoicesWriter(body, model, task, {"chatcmpl-", "chat.completion", "chat.completion.chunk"}),
        tokenizer_(model.tokenizer),
        has_logprobs_(task.options.logprobs.has_value()),
        choices_(task.options.n) {}

  void begin(std::string& out) override {
    for (int64_t index = 0; is_stream() && index < std::ssize(choices_); ++index) {
      write_chunk(out, choice_text(index, R"("delta":{"role":"assistant","content":""})", ""));
    }
  }

  void add(std::string& out, const ReplyPiece& piece) override {
    Choice& choice = choices_[piece.index];
    if (piece.logprobs && !piece.text.is_reasoning)
      append_item(choice.logprobs, json_text(logprobs_entry(tokenizer_, piece)));
    if (!is_stream())
      return choice.reply.append({.text = piece.text, .stop_reason = piece.stop_reason});

    const auto write = [&](std::string_view delta, std::string_view finish) {
      const std::string members =
          fmt::format(R"("delta":{{{}}},"logprobs":{})", delta, logprobs_text(choice));
      choice.logprobs.clear();
      write_chunk(out, choice_text(piece.index, members, finish));
    };
    const std::string delta = delta_members(choice, piece.text);
    if (!delta.empty() || !choice.logprobs.empty()) write(delta, "");
    if (piece.stop_reason != StopReason::none)
      write("", finish_reason(piece.stop_reason, choice.streamed_calls > 0));
  }

 private:
  struct Choice {
    Completion reply;      ///< Only for a plain reply.
    std::string logprobs;  ///< The entries that have not been sent.
    int64_t streamed_calls = 0;
  };

  static std::string delta_members(Choice& choice, const TextPiece& piece) {
    std::string members;
    if (!piece.text.empty())
      members = (piece.is_reasoning ? R"("reasoning_content":)" : R"("content":)") +
                json_text(piece.text);
    if (piece.calls.empty()) return members;
    // Clients join the strings of a call's deltas, so its id and name come once.
    Json calls = Json::array();
    for (const ToolCallPiece& call : piece.calls) {
      if (!calls.empty() && calls.back()["index"] == call.index) {
        calls.back()["function"]["arguments"].get_ref<std::string&>() += call.arguments;
        continue;
      }
      calls.push_back(call.index < choice.streamed_calls
                          ? Json{{"function", {{"arguments", call.arguments}}}}
                          : call_json(call.name, call.arguments));
      calls.back()["index"] = call.index;
      choice.streamed_calls = call.index + 1;
    }
    append_item(members, R"("tool_calls":)" + json_text(calls));
    return members;
  }

  std::string logprobs_text(const Choice& choice) const {
    if (!has_logprobs_ || (is_stream() && choice.logprobs.empty())) return "null";
    return fmt::format(R"({{"content":[{}],"refusal":null}})", choice.logprobs);
  }

  std::string whole_choices() const override {
    std::string items;
    for (int64_t index = 0; const Choice& choice : choices_) {
      const Completion& reply = choice.reply;
      const bool has_calls = !reply.tool_calls.empty();
      Json message{{"role", "assistant"},
                   {"content", reply.text.empty() && has_calls ? Json() : Json(reply.text)},
                   {"refusal", nullptr}};
      if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
      for (const ToolCall& call : reply.tool_calls)
        message["tool_calls"].push_back(call_json(call.name, call.arguments));
      const std::string members =
          fmt::format(R"("message":{},"logprobs":{})", json_text(message), logprobs_text(choice));
      append_item(items,
                  choice_text(index++, members, finish_reason(reply.stop_reason, has_calls)));
    }
    return items;
  }

  const Tokenizer& tokenizer_;
  bool has_logprobs_;
  std::vector<Choice> choices_;
};

}  // namespace

Task chat_task(const Field& body, const ServedModel& model) {
  Task task = start_task(body, model);
  GenerateOptions& options = task.options;
  refuse_unless(body["echo"], false);
  const int64_t top = body["top_logprobs"].integer(0, most_top_logprobs).value_or(0);
  if (body["logprobs"].flag_or(false)) options.logprobs = top;
  if (top > 0 && !options.logprobs) body["top_logprobs"].refuse("needs 'logprobs' to be true");

  const Field messages = body["messages"];
  Conversation conversation(body, model);
  for (const Field& message : messages.items()) conversation.add_message(message);
  options.tool_choice = conversation.tool_choice();
  check_length(messages, task.prompts.emplace_back(conversation.prompt(messages)), model);

  task.writer = std::make_unique<ChatWriter>(body, model, task);
  return task;
}

}  // namespace lanewise::server
