// A response's output is a list of items. In a stream, each is added, filled by deltas, and done.

#include <iterator>
#include <optional>
#include <utility>

#include "server/openai/replies.h"
#include "server/openai/responses.h"

namespace lanewise::server {
namespace {

/// The output item that is being written.
struct Item {
  enum class Kind : uint8_t { reasoning, message, call };

  /// Its one content part. A call has none.
  Json part() const {
    if (kind == Kind::reasoning) return {{"type", "reasoning_text"}, {"text", text}};
    return {{"type", "output_text"},
            {"text", text},
            {"annotations", Json::array()},
            {"logprobs", logprobs}};
  }

  Json json(std::string_view status) const {
    Json item{{"id", id}, {"status", status}};
    const Json content = status == "in_progress" ? Json::array() : Json::array({part()});
    if (kind == Kind::reasoning)
      item.update({{"type", "reasoning"}, {"summary", Json::array()}, {"content", content}});
    if (kind == Kind::message)
      item.update({{"type", "message"}, {"role", "assistant"}, {"content", content}});
    if (kind == Kind::call) {
      item.update(
          {{"type", "function_call"}, {"call_id", call_id}, {"name", name}, {"arguments", text}});
    }
    return item;
  }

  /// What the types of its "delta" and "done" events start with.
  std::string event() const {
    if (kind == Kind::call) return "function_call_arguments";
    return kind == Kind::reasoning ? "reasoning_text" : "output_text";
  }

  Kind kind;
  std::string id;
  std::string call_id;
  std::string name;
  std::string text;  ///< Or a call's arguments.
  Json logprobs = Json::array();
};

class ResponseWriter final : public ReplyWriter {
 public:
  ResponseWriter(std::string members, const ServedModel& model, bool is_stream)
      : members_(std::move(members)), tokenizer_(model.tokenizer), is_stream_(is_stream) {}

  void begin(std::string& out) override {
    emit_response(out, "created");
    emit_response(out, "in_progress");
  }

  void add(std::string& out, const ReplyPiece& piece) override {
    const TextPiece& text = piece.text;
    if (piece.logprobs && !text.is_reasoning)
      logprobs_.push_back(logprobs_entry(tokenizer_, piece));
    if (!text.text.empty()) {
      const auto kind = text.is_reasoning ? Item::Kind::reasoning : Item::Kind::message;
      if (!item_ || item_->kind != kind)
        open(out, {kind, (text.is_reasoning ? "rs_" : "msg_") + random_id()});
      extend(out, text.text);
    }
    for (const ToolCallPiece& call : text.calls) {
      if (call.index == calls_)
        open(out, {Item::Kind::call, "fc_" + random_id(), random_call_id(), call.name});
      calls_ = call.index + 1;
      if (!call.arguments.empty()) extend(out, call.arguments);
    }
    reason_ = piece.stop_reason;
  }

  void end(std::string& out, const Usage& usage) override {
    const std::string status = is_cut_short(reason_) ? "incomplete" : "completed";
    if (!item_) open(out, {Item::Kind::message, "msg_" + random_id()});
    close(out, status);
    response_["status"] = status;
    if (is_cut_short(reason_)) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    response_["usage"] = {{"input_tokens", usage.prompt_tokens},
                          {"input_tokens_details",
                           {{"cached_tokens", usage.cached_tokens},
                            {"cache_write_tokens", usage.prompt_tokens - usage.cached_tokens}}},
                          {"output_tokens", usage.completion_tokens},
                          {"output_tokens_details", {{"reasoning_tokens", usage.reasoning_tokens}}},
                          {"total_tokens", usage.prompt_tokens + usage.completion_tokens}};
    if (!is_stream_) out += response_text();
    emit_response(out, status);
  }

  void fail(std::string& out, const ApiError& error) override {
    // The event has its members at the top, but the official client raises only for an "error".
    Json event = error.json();
    for (const char* name : {"code", "message", "param"}) event[name] = Json(event["error"][name]);
    emit(out, "error", event);
    response_["status"] = "failed";
    response_["error"] = {{"code", "server_error"}, {"message", error.what()}};
    emit_response(out, "failed");
  }

 private:
  std::string response_text() const {
    return "{" + members_ + "," + json_text(response_).substr(1);
  }

  /// `event` is the text of an object with its other members.
  void emit_text(std::string& out, const std::string& type, std::string_view event) {
    fmt::format_to(std::back_inserter(out),
                   "event: {0}\ndata: {{\"type\":\"{0}\",\"sequence_number\":{1},{2}\n\n", type,
                   events_++, event.substr(1));
  }

  void emit(std::string& out, const std::string& type, const Json& event) {
    if (is_stream_) emit_text(out, type, json_text(event));
  }

  void emit_response(std::string& out, const std::string& type) {
    if (is_stream_) emit_text(out, "response." + type, R"({"response":)" + response_text() + "}");
  }

  /// An event about the open item's content.
  void emit_for_item(std::string& out, const std::string& type, Json event) {
    event["item_id"] = item_->id;
    event["output_index"] = response_["output"].size();
    if (item_->kind != Item::Kind::call) event["content_index"] = 0;
    emit(out, "response." + type, event);
  }

  void open(std::string& out, Item item) {
    close(out, "completed");
    item_ = std::move(item);
    emit(out, "response.output_item.added",
         {{"output_index", response_["output"].size()}, {"item", item_->json("in_progress")}});
    if (item_->kind != Item::Kind::call)
      emit_for_item(out, "content_part.added", {{"part", item_->part()}});
  }

  void extend(std::string& out, const std::string& delta) {
    item_->text += delta;
    Json event{{"delta", delta}};
    const Json logprobs = std::exchange(logprobs_, Json::array());
    if (item_->kind == Item::Kind::message) {
      item_->logprobs.insert(item_->logprobs.end(), logprobs.begin(), logprobs.end());
      event["logprobs"] = logprobs;
    }
    emit_for_item(out, item_->event() + ".delta", std::move(event));
  }

  void close(std::string& out, std::string_view status) {
    if (!item_) return;
    const bool is_call = item_->kind == Item::Kind::call;
    Json done{{is_call ? "arguments" : "text", item_->text}};
    if (is_call) done["name"] = item_->name;
    if (item_->kind == Item::Kind::message) done["logprobs"] = item_->logprobs;
    emit_for_item(out, item_->event() + ".done", std::move(done));
    if (!is_call) emit_for_item(out, "content_part.done", {{"part", item_->part()}});
    Json& output = response_["output"];
    output.push_back(std::exchange(item_, std::nullopt)->json(status));
    emit(out, "response.output_item.done",
         {{"output_index", output.size() - 1}, {"item", output.back()}});
  }

  std::string members_;
  Json response_{{"status", "in_progress"},
                 {"error", nullptr},
                 {"incomplete_details", nullptr},
                 {"output", Json::array()},
                 {"usage", nullptr}};
  const Tokenizer& tokenizer_;
  bool is_stream_;
  std::optional<Item> item_;
  Json logprobs_ = Json::array();  // Of the tokens whose text has not come yet.
  int64_t calls_ = 0;
  int64_t events_ = 0;
  StopReason reason_ = StopReason::none;
};

}  // namespace

std::unique_ptr<ReplyWriter> make_response_writer(std::string members, const ServedModel& model,
                                                  bool is_stream) {
  return std::make_unique<ResponseWriter>(std::move(members), model, is_stream);
}

}  // namespace lanewise::server
