#include "server/openai/options.h"

#include <charconv>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/join.h"
#include "base/lasting.h"

namespace lanewise::server {
namespace {

void read_sampling(const Field& body, const ServedModel& model, GenerateOptions& options) {
  const auto read = [](const auto& given, auto& setting) {
    if (given) setting = given;
  };
  Sampling& sampling = options.sampling;
  read(body["temperature"].number(), sampling.temperature);
  if (!sampling.temperature && !model.config.sampling.temperature) sampling.temperature = 1;
  read(body["top_p"].number(), sampling.top_p);
  read(body["min_p"].number(), sampling.min_p);
  read(body["top_k"].integer(-1, INT32_MAX), sampling.top_k);
  if (sampling.top_k == -1) sampling.top_k = 0;
  read(body.first_of({"repetition_penalty", "repeat_penalty"}).number(),
       sampling.repetition_penalty);
  options.presence_penalty = body["presence_penalty"].number().value_or(options.presence_penalty);
  options.frequency_penalty =
      body["frequency_penalty"].number().value_or(options.frequency_penalty);

  // To clients of vLLM and llama.cpp, -1 means no seed.
  const Field seed = body["seed"];
  if (seed && !seed.json().is_number_integer()) seed.refuse("must be an integer of 64 bits");
  if (seed && (seed.json().is_number_unsigned() || seed.json() != -1))
    options.seed = seed.json().get<uint64_t>();
}

void read_logit_bias(const Field& biases, GenerateOptions& options) {
  if (!biases || biases.json() == Json::array()) return;
  for (const auto& [key, value] : biases.object().items()) {
    Token token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size() || !value.is_number())
      biases.refuse("must map token ids to numbers, but has the key '{:.40}'", key);
    options.logit_bias[token] = *Field(&value, biases.path()).number();
  }
}

void read_stops(const Field& body, const ServedModel& model, GenerateOptions& options) {
  const Field stop = body["stop"];
  for (const Field& each : stop.is_text() ? std::vector{stop} : stop.items()) {
    if (!each.text().empty()) options.stop.push_back(each.text());
  }
  std::vector<Token> tokens = body["stop_token_ids"].tokens(model.config.vocabulary);
  constexpr size_t most_stop_tokens = 1024;
  if (tokens.size() > most_stop_tokens)
    body["stop_token_ids"].refuse("has more than {} tokens", most_stop_tokens);
  if (!body["ignore_eos"].flag_or(false))
    tokens.insert(tokens.end(), model.config.stop_tokens.begin(), model.config.stop_tokens.end());
  options.stop_tokens = std::move(tokens);
}

void constrain(const Field& field, GenerateOptions& options, std::string& option, std::string to) {
  if (!options.json_schema.empty() || !options.regex.empty() || !options.grammar.empty())
    field.refuse("cannot be used with another schema, regular expression or grammar");
  option = std::move(to);
}

void constrain_to_schema(const Field& schema, GenerateOptions& options) {
  constrain(
      schema, options, options.json_schema,
      schema.is_text() && !schema.text().empty() ? schema.text() : json_text(schema.object()));
}

constexpr const char* any_object = R"({"type": "object"})";

void read_constraints(const Field& body, GenerateOptions& options) {
  const Field nested = body["structured_outputs"];
  refuse_unless(nested["structural_tag"]);
  for (const Field& schema : {body["json_schema"], body["guided_json"], nested["json"]}) {
    if (schema) constrain_to_schema(schema, options);
  }
  if (nested["json_object"].flag_or(false))
    constrain(nested, options, options.json_schema, any_object);
  for (const Field& regex : {body["regex"], body["guided_regex"], nested["regex"]}) {
    if (!regex.text_or("").empty()) constrain(regex, options, options.regex, regex.text());
  }
  for (const Field& grammar : {body["grammar"], body["guided_grammar"], nested["grammar"]}) {
    if (!grammar.text_or("").empty()) constrain(grammar, options, options.grammar, grammar.text());
  }
  for (const Field& choices : {body["guided_choice"], nested["choice"]}) {
    if (choices.items().empty()) continue;
    // GBNF quotes a text as JSON does.
    const auto quoted = [](const Field& choice) { return json_text(choice.text()); };
    constrain(choices, options, options.grammar,
              "root ::= " + join(choices.items(), " | ", quoted));
  }
}

}  // namespace

void refuse_unsupported(const Field& body) {
  static const Json& neutral_values = lasting(Json::parse(R"({
    "audio": null, "modalities": ["text"], "moderation": null, "web_search_options": null,
    "verbosity": "medium", "functions": [], "function_call": "none", "suffix": "",
    "use_beam_search": false, "length_penalty": 1, "min_tokens": 0, "bad_words": [],
    "allowed_token_ids": null, "truncate_prompt_tokens": null, "prompt_logprobs": null,
    "prompt_embeds": null, "include_stop_str_in_output": false, "skip_special_tokens": true,
    "continue_final_message": false, "chat_template": null, "documents": [], "lora": [],
    "typical_p": 1, "tfs_z": 1, "top_a": 0, "top_n_sigma": -1, "mirostat": 0, "dry_multiplier": 0,
    "xtc_probability": 0, "dynatemp_range": 0, "n_predict": -1, "n_probs": 0})"));
  for (const auto& [name, neutral] : neutral_values.items()) refuse_unless(body[name], neutral);
}

Task start_task(const Field& body, const ServedModel& model) {
  constexpr int64_t most_choices = 128;
  refuse_unsupported(body);
  Task task{.options = model.defaults, .is_stream = body["stream"].flag_or(false)};
  GenerateOptions& options = task.options;
  if (const Field limit =
          body.first_of({"max_completion_tokens", "max_output_tokens", "max_tokens"}))
    options.max_tokens = limit.integer(0, int64_t{1} << 53);
  read_sampling(body, model, options);
  read_logit_bias(body["logit_bias"], options);
  read_stops(body, model, options);
  read_constraints(body, options);
  options.n = body["n"].integer(1, most_choices).value_or(1);
  refuse_unless(body["best_of"], options.n);
  const Field format = body["response_format"];
  read_format(format, format["json_schema"] ? format["json_schema"]["schema"] : format["schema"],
              options);
  return task;
}

void read_format(const Field& format, const Field& schema, GenerateOptions& options) {
  if (!format) return;
  const std::string& type = format["type"].choice({"text", "json_object", "json_schema"});
  if (type == "text") return;
  if (type == "json_schema" || schema) return constrain_to_schema(schema, options);
  constrain(format, options, options.json_schema, any_object);
}

void refuse_unless(const Field& field, const Json& neutral) {
  if (!field || field.json() == neutral) return;
  if (neutral.is_null()) field.refuse("is not supported");
  field.refuse("is not supported, except as {}", json_text(neutral));
}

void check_length(const Field& field, const Prompt& prompt, const ServedModel& model) {
  if (prompt.tokens.empty()) field.refuse("has no tokens");
  if (std::ssize(prompt.tokens) < model.context) return;
  throw ApiError(400,
                 fmt::format("the maximum context length is {} tokens, but the prompt has {}, "
                             "which leaves no room for a reply",
                             model.context, prompt.tokens.size()),
                 field.path(), "context_length_exceeded");
}

}  // namespace lanewise::server
