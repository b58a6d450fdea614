#include "cli/result_lines.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

namespace lanewise::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int result_version = 1;  // Increase it when a field is removed or changes meaning.

Json opening_fields(const Origin& origin) {
  Json fields{{"version", result_version}, {"line", origin.line}};
  if (!origin.id.empty()) fields["id"] = Json::parse(origin.id);
  return fields;
}

std::string as_json_line(const Json& fields) {
  return fields.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json scored_token(const Tokenizer& tokenizer, Token token, float logprob) {
  constexpr float impossible = -9999;  // JSON has no -infinity, and OpenAI's API writes this.
  return {{"token", token},
          {"text", tokenizer.decode({&token, 1})},
          {"logprob", std::max(logprob, impossible)}};
}

Json logprobs_field(const Completion& completion, const Tokenizer& tokenizer) {
  Json all = Json::array();
  for (size_t i = 0; i < completion.logprobs.size(); ++i) {
    Json entry = scored_token(tokenizer, completion.tokens[i], completion.logprobs[i].logprob);
    Json& top = entry["top"] = Json::array();
    for (const auto& [token, logprob] : completion.logprobs[i].top)
      top.push_back(scored_token(tokenizer, token, logprob));
    all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace

std::string result_lines(const Origin& origin, const Request& request, const Tokenizer& tokenizer,
                         bool has_logprobs) {
  std::string lines;
  int64_t index = 0;
  for (const Completion& completion : request.result()) {
    Json fields = opening_fields(origin);
    fields["index"] = index++;
    fields["text"] = completion.text;
    if (!completion.reasoning.empty()) fields["reasoning"] = completion.reasoning;
    for (const auto& [name, arguments] : completion.tool_calls)
      fields["tool_calls"].push_back({{"name", name}, {"arguments", arguments}});
    fields["stop_reason"] = stop_reason_name(completion.stop_reason);
    fields["prompt_tokens"] = request.prompt_tokens();
    fields["cached_tokens"] = request.cached_tokens();
    fields["tokens"] = completion.tokens;
    if (has_logprobs) fields["logprobs"] = logprobs_field(completion, tokenizer);
    lines += as_json_line(fields);
  }
  return lines;
}

std::string error_line(const Origin& origin, std::string_view message) {
  Json fields = opening_fields(origin);
  fields["error"] = message;
  return as_json_line(fields);
}

}  // namespace lanewise::cli
