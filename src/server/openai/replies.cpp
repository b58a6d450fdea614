#include "server/openai/replies.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <random>
#include <vector>

#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace lanewise::server {
namespace {

std::string bytes_of(const Tokenizer& tokenizer, Token token) {
  const text::Codec& codec = *tokenizer.parts().codec;
  return codec.vocabulary.text_of(token).empty() ? "" : codec.decode(token, false);
}

Json token_entry(const Tokenizer& tokenizer, Token token, float logprob) {
  const std::string bytes = bytes_of(tokenizer, token);
  return {{"token", token_name(tokenizer, token)},
          {"logprob", finite_logprob(logprob)},
          {"bytes", std::vector<uint8_t>(bytes.begin(), bytes.end())}};
}

Json usage_of_choices(const Usage& usage) {
  return {{"prompt_tokens", usage.prompt_tokens},
          {"completion_tokens", usage.completion_tokens},
          {"total_tokens", usage.prompt_tokens + usage.completion_tokens},
          {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}},
          {"completion_tokens_details", {{"reasoning_tokens", usage.reasoning_tokens}}}};
}

}  // namespace

std::string random_id(int length) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  thread_local std::mt19937_64 generator = [] {
    std::random_device entropy;
    std::seed_seq seeds{entropy(), entropy(), entropy(), entropy()};
    return std::mt19937_64(seeds);
  }();
  std::string id(length, ' ');
  for (char& letter : id) letter = letters[generator() % letters.size()];
  return id;
}

int64_t unix_time() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

bool is_cut_short(StopReason reason) {
  return reason == StopReason::max_tokens || reason == StopReason::context_full;
}

std::string_view finish_reason(StopReason reason, bool has_calls) {
  if (reason == StopReason::none) return "";
  if (is_cut_short(reason)) return "length";
  return has_calls ? "tool_calls" : "stop";
}

std::string token_name(const Tokenizer& tokenizer, Token token) {
  std::string bytes = bytes_of(tokenizer, token);
  if (!text::first_invalid_byte(bytes)) return bytes;
  std::string name = "bytes:";
  for (const char byte : bytes) name += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
  return name;
}

double finite_logprob(float logprob) { return std::max(-9999.f, logprob); }

Json logprobs_entry(const Tokenizer& tokenizer, const ReplyPiece& piece) {
  Json entry = token_entry(tokenizer, *piece.token, piece.logprobs->logprob);
  Json& top = entry["top_logprobs"] = Json::array();
  for (const auto& [token, logprob] : piece.logprobs->top)
    top.push_back(token_entry(tokenizer, token, logprob));
  return entry;
}

void append_item(std::string& items, std::string_view item) {
  if (!items.empty()) items += ',';
  items += item;
}

ChoicesWriter::ChoicesWriter(const Field& body, const ServedModel& model, const Task& task,
                             const Names& names)
    : is_stream_(task.is_stream),
      streams_usage_(body["stream_options"]["include_usage"].flag_or(false)),
      opening_(fmt::format(R"({{"id":"{}{}","object":"{}","created":{},"model":{},"choices":)",
                           names.id_prefix, random_id(), is_stream_ ? names.chunk : names.whole,
                           unix_time(), json_text(model.name))) {}

std::string ChoicesWriter::choice_text(int64_t index, std::string_view members,
                                       std::string_view finish) {
  return fmt::format(R"({{"index":{},{},"finish_reason":{}}})", index, members,
                     finish.empty() ? "null" : json_text(finish));
}

void ChoicesWriter::write_chunk(std::string& out, std::string_view choice) const {
  fmt::format_to(std::back_inserter(out), "data: {}[{}]{}}}\n\n", opening_, choice,
                 streams_usage_ ? R"(,"usage":null)" : "");
}

void ChoicesWriter::end(std::string& out, const Usage& usage) {
  const std::string last =
      fmt::format(R"({}[{}],"usage":{}}})", opening_, is_stream_ ? "" : whole_choices(),
                  json_text(usage_of_choices(usage)));
  if (!is_stream_) {
    out += last;
    return;
  }
  if (streams_usage_) out += "data: " + last + "\n\n";
  out += "data: [DONE]\n\n";
}

void ChoicesWriter::fail(std::string& out, const ApiError& error) {
  out += "data: " + json_text(error.json()) + "\n\ndata: [DONE]\n\n";
}

}  // namespace lanewise::server
