// The bodies of the server's requests. Each goes to every endpoint.

#include <cmath>

#include "fuzz/reader.h"
#include "server/openai/task.h"
#include "text/call_samples.h"
#include "text/tokenizer_parts.h"

namespace lanewise::fuzz {
namespace {

using server::ApiError;
using server::Json;

std::vector<std::string> request_seeds() {
  return {
      R"({"messages":[{"role":"developer","content":[{"type":"text","text":"a"}]},)"
      R"({"role":"assistant","content":null,"reasoning_content":"r","tool_calls":[{"id":"1",)"
      R"("function":{"name":"f","arguments":"{\"a\":1}"}}]},{"role":"tool","content":"é"}],)"
      R"("stream":true,"stream_options":{"include_usage":true},"n":2,"logprobs":true,)"
      R"("top_logprobs":2,"stop":["x"],"seed":-2,"logit_bias":{"7":-1.5},"top_k":-1,)"
      R"("tool_choice":"none","chat_template_kwargs":{"a":[1]},"reasoning_effort":"low"})",
      R"({"prompt":["ab",[1,2]],"echo":true,"logprobs":1,"max_tokens":3,"stop_token_ids":[4],)"
      R"("structured_outputs":{"choice":["a","b"]},"tokens":[65,255],"temperature":0.5})",
      R"({"input":[{"role":"user","content":"a"},{"type":"reasoning","content":[{"text":"r"}]},)"
      R"({"type":"function_call","call_id":"1","name":"f","arguments":""},)"
      R"({"type":"function_call_output","call_id":"1","output":"2"}],"instructions":"i",)"
      R"("include":["message.output_text.logprobs"],"stream":true,)"
      R"("text":{"format":{"type":"json_schema","schema":{"type":"object"}}}})",
      R"({"prompt":"a","messages":[{"role":"user","content":"a"}],"tool_choice":{"type":)"
      R"("allowed_tools","mode":"auto","tools":[{"name":"f"}]},"input":"a","content":"b",)"
      R"("tools":[{"type":"function","function":{"name":"f","parameters":{},"strict":true}}]})"};
}

const server::ServedModel& served_model() {
  static const server::ServedModel model{
      .name = "m",
      .tokenizer = text::with_templates(
          tokenizer_of(text::samples::families()[0], text::samples::Markers::control),
          {{{"default", {"it", "{{ tools | tojson }}{{ messages | tojson }}"}}}, {}}),
      .config = {.vocabulary = 256},
      .context = 4096};
  return model;
}

/// Gives each completion a reply with every kind of piece.
std::string written(const server::Task& task) {
  std::string out;
  task.writer->begin(out);
  const TokenLogprobs logprobs{-1, {{65, -1}, {200, -INFINITY}}};
  for (int64_t prompt = 0; prompt < std::ssize(task.prompts); ++prompt) {
    const size_t scored = task.scores_prompts ? task.prompts[prompt].tokens.size() - 1 : 0;
    task.writer->add_prompt(out, prompt, std::vector(scored, logprobs));
    for (int64_t i = prompt * task.options.n; i < (prompt + 1) * task.options.n; ++i) {
      for (const TextPiece& text : {TextPiece{"\"", true}, {"\n", false, {{0, "f", "{}"}}}})
        task.writer->add(
            out, {i, 65, text, task.options.logprobs ? std::optional(logprobs) : std::nullopt});
      task.writer->add(out, {.index = i, .stop_reason = StopReason::stop_token});
    }
  }
  task.writer->end(out, {});
  return out;
}

void check_reply_text(const server::Task& task) {
  const std::string out = written(task);
  if (!task.is_stream) return require(Json::accept(out), "a reply is JSON");
  for (size_t at = 0; at < out.size();) {
    const size_t start = out.find("data: ", at) + 6;
    const size_t end = out.find('\n', start);
    const std::string data = out.substr(start, end - start);
    require(data == "[DONE]" || Json::accept(data), "an event is a line of JSON");
    at = end + 2;
  }
}

bool is_answered(const std::function<void()>& answer) {
  try {
    answer();
    return true;
  } catch (const std::runtime_error&) {
    const ApiError error = ApiError::of_refusal();
    require(error.status == 400 && Json::accept(server::json_text(error.json())),
            "bad input is a 400");
    return false;
  }
}

bool check_request(std::string_view bytes) {
  Json json;
  if (!is_answered([&] { json = server::parse_json("it", bytes); })) return false;
  require(json == Json::parse(bytes), "the tree is the library's own");
  const server::Field body(&json);
  bool is_taken = false;
  for (const auto read : {server::chat_task, server::completion_task, server::response_task})
    is_taken |= is_answered([&] { check_reply_text(read(body, served_model())); });
  for (const auto read : {server::tokenize, server::detokenize})
    is_taken |= is_answered([&] { read(body, served_model()); });
  return is_taken;
}

}  // namespace

Reader request_reader() { return {"request", request_seeds, check_request}; }

}  // namespace lanewise::fuzz
