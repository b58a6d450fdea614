#include "engine/settings.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <utility>

#include "base/fail.h"
#include "grammar/constraint.h"
#include "models/loaded.h"
#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace lanewise::engine {
namespace {

void expect(std::string_view name, double value, bool is_right, std::string_view range) {
  if (!is_right || !std::isfinite(value))
    refuse("'{}' is {:g}, but must be {}", name, value, range);
}

void expect_count(std::string_view name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    refuse("'{}' is {}, but must be from {} to {}", name, value, least, most);
}

uint64_t random_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<uint64_t>()(entropy);
}

Filters filters_of(const GenerateOptions& options, const Sampling& recommended) {
  const auto either = [&](auto setting) {
    return options.sampling.*setting ? options.sampling.*setting : recommended.*setting;
  };
  const auto top_k = either(&Sampling::top_k);
  const auto top_p = either(&Sampling::top_p);
  const auto min_p = either(&Sampling::min_p);
  const Filters filters{
      either(&Sampling::temperature).value_or(top_k || top_p || min_p || options.seed ? 1 : 0),
      static_cast<int32_t>(std::clamp<int64_t>(top_k.value_or(0), 0, INT32_MAX)), top_p.value_or(1),
      min_p.value_or(0)};
  expect("temperature", filters.temperature, filters.temperature >= 0, "finite and at least 0");
  expect("top_k", static_cast<double>(top_k.value_or(0)), top_k.value_or(0) >= 0, "at least 0");
  for (const auto& [name, share] : {std::pair{"top_p", filters.top_p}, {"min_p", filters.min_p}})
    expect(name, share, share >= 0 && share <= 1, "from 0 to 1");
  return filters.temperature == 0 ? Filters() : filters;
}

Penalties penalties_of(const GenerateOptions& options, const Sampling& recommended) {
  const Penalties penalties{
      options.sampling.repetition_penalty.value_or(recommended.repetition_penalty.value_or(1)),
      options.frequency_penalty, options.presence_penalty};
  expect("repetition_penalty", penalties.repetition, penalties.repetition > 0,
         "finite and above 0");
  expect("frequency_penalty", penalties.frequency, true, "finite");
  expect("presence_penalty", penalties.presence, true, "finite");
  return penalties;
}

/// Every edit applies to a reply's first token.
bool bans_every_token(std::span<const LogitEdit> edits, int64_t vocabulary) {
  if (std::ssize(edits) < vocabulary) return false;
  std::set<Token> banned;
  for (const LogitEdit& edit : edits) {
    if (edit.bias == -INFINITY) banned.insert(edit.token);
  }
  return std::ssize(banned) == vocabulary;
}

/// Suppressed tokens get a logit of -infinity, as they do in transformers.
std::vector<LogitEdit> edits_of(const ModelConfig& config, const GenerateOptions& options,
                                std::span<const Token> stop_tokens, int64_t length) {
  std::vector<LogitEdit> edits;
  for (const auto& [token, bias] : options.logit_bias) {
    if (token < 0 || token >= config.vocabulary) {
      refuse("'logit_bias' has the token {}, which is outside the model's vocabulary of {}", token,
             config.vocabulary);
    }
    if (std::isnan(bias) || bias == INFINITY)
      refuse("'logit_bias' is {:g} for the token {}, but must be finite or -inf", bias, token);
    edits.push_back({token, bias});
  }
  const auto hold_back = [&](std::span<const Token> tokens, int64_t reply_tokens) {
    for (const Token token : tokens) {
      if (reply_tokens > 0 && token >= 0 && token < config.vocabulary)
        edits.push_back({token, -INFINITY, length + reply_tokens});
    }
  };
  hold_back(config.suppressed_tokens, INT32_MAX);
  hold_back(config.suppressed_first_tokens, 1);
  hold_back(stop_tokens, std::max(config.min_new_tokens, config.min_length - length));
  if (!options.logit_bias.empty() && bans_every_token(edits, config.vocabulary))
    refuse("'logit_bias' leaves none of the model's {} tokens to choose", config.vocabulary);
  return edits;
}

void check_stop_strings(const std::vector<std::string>& strings) {
  constexpr size_t most_strings = 64;
  constexpr size_t most_bytes = 1024;
  if (strings.size() > most_strings)
    refuse("'stop' has {} strings, but may have at most {}", strings.size(), most_strings);
  for (const std::string& each : strings) {
    if (each.empty() || each.size() > most_bytes)
      refuse("a string in 'stop' has {} bytes, but must have 1 to {}", each.size(), most_bytes);
    text::check_utf8("a string in 'stop'", each);
  }
}

/// The most tokens that the model's settings allow in a reply to a prompt of that length.
int64_t own_limit(const ModelConfig& config, int64_t length) {
  const int64_t rest = config.max_length.value_or(0) - length;
  return config.max_new_tokens.value_or(rest > 0 ? rest : INT64_MAX);
}

void add_grammar(Settings& settings, const Model& model, const Prompt& prompt,
                 const GenerateOptions& options) {
  const bool is_chat = prompt.kind == Prompt::Kind::chat;
  const grammar::Constraint constraint{options.json_schema, options.regex, options.grammar,
                                       options.tool_choice, prompt.tools,  is_chat,
                                       prompt.tokens};
  if (constraint.is_empty()) return;
  const Tokenizer& tokenizer = model.tokenizer();
  settings.grammar =
      grammar::compile(constraint, *model.loaded().grammars, tokenizer, model.config().vocabulary);
  settings.opens_text = is_chat || std::ranges::all_of(prompt.tokens, [&](Token token) {
                          return tokenizer.parts().codec->vocabulary.is_control(token);
                        });
}

}  // namespace

void check_tokens(const ModelConfig& config, std::span<const Token> tokens, int64_t context) {
  if (tokens.empty()) refuse("there are no tokens to read");
  if (std::ssize(tokens) > context)
    refuse("there are {} tokens, but the context holds {}", tokens.size(), context);
  for (const Token token : tokens) {
    if (token < 0 || token >= config.vocabulary)
      refuse("the token {} is outside the model's vocabulary of {}", token, config.vocabulary);
  }
}

Settings Settings::of(const Model& model, const Prompt& prompt, const GenerateOptions& options,
                      int64_t context) {
  const ModelConfig& config = model.config();
  constexpr int64_t most_completions = 1024;
  const int64_t length = std::ssize(prompt.tokens);
  const int64_t wanted = options.max_tokens.value_or(own_limit(config, length));
  expect("max_tokens", static_cast<double>(wanted), wanted >= 0, "at least 0");
  expect_count("logprobs", options.logprobs.value_or(0), 0, most_top_logprobs);
  expect_count("n", options.n, 1, most_completions);
  check_stop_strings(options.stop);
  const int64_t room = context - length;
  if (room <= 0) {
    refuse("the prompt has {} tokens, which leaves no room for a reply in a context of {}", length,
           context);
  }
  check_tokens(config, prompt.tokens, context);

  std::vector<Token> stop_tokens = options.stop_tokens.value_or(config.stop_tokens);
  Settings settings{
      .filters = filters_of(options, config.sampling),
      .penalties = penalties_of(options, config.sampling),
      .seed = options.seed ? *options.seed : random_seed(),
      .edits = edits_of(config, options, stop_tokens, length),
      .logprobs = options.logprobs,
      .stop_tokens = std::move(stop_tokens),
      .stop_strings = options.stop,
      .most_length = length + std::min(wanted, room),
      .at_most_length = wanted <= room ? StopReason::max_tokens : StopReason::context_full};
  add_grammar(settings, model, prompt, options);
  return settings;
}

uint64_t Settings::seed_of(int64_t index) const {
  // The golden ratio's multiples are far apart, so no nearby seed shares a completion with this.
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return seed + static_cast<uint64_t>(index) * golden_ratio;
}

}  // namespace lanewise::engine
