// POST /v1/completions

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "server/openai/options.h"
#include "server/openai/replies.h"
#include "text/unicode/utf8.h"

namespace lanewise::server {
namespace {

/// A choice's text and log-probabilities that have not been sent. The lists are JSON items.
struct Passage {
  std::string text;
  std::string tokens;
  std::string token_logprobs;
  std::string top_logprobs;
  std::string text_offsets;
  int64_t characters = 0;  ///< Of the choice so far, whether sent or not.
};

class CompletionWriter final : public ChoicesWriter {
 public:
  CompletionWriter(const Field& body, const ServedModel& model, const Task& task,
                   std::vector<std::string> echoes)
      : ChoicesWriter(body, model, task, {"cmpl-", "text_completion", "text_completion"}),
        tokenizer_(model.tokenizer),
        n_(task.options.n),
        has_logprobs_(task.options.logprobs.has_value()),
        echoes_(std::move(echoes)),
        passages_(task.prompts.size() * n_),
        reasons_(passages_.size()) {
    if (task.scores_prompts) scored_ = task.prompts;
  }

  void begin(std::string& /*out*/) override {}

  void add_prompt(std::string& out, int64_t prompt,
                  const std::vector<TokenLogprobs>& scores) override {
    if (echoes_.empty()) return;
    Passage echo{.text = std::move(echoes_[prompt])};
    if (!scored_.empty()) add_scores(echo, scored_[prompt].tokens, scores);
    echo.characters = static_cast<int64_t>(text::count_characters(echo.text));
    for (int64_t index = prompt * n_; index < (prompt + 1) * n_; ++index) {
      passages_[index] = echo;
      flush(out, index);
    }
  }

  void add(std::string& out, const ReplyPiece& piece) override {
    Passage& passage = passages_[piece.index];
    if (piece.logprobs) add_logprobs(passage, *piece.token, &*piece.logprobs);
    passage.text += piece.text.text;
    passage.characters += static_cast<int64_t>(text::count_characters(piece.text.text));
    reasons_[piece.index] = piece.stop_reason;
    flush(out, piece.index);
  }

 private:
  void add_scores(Passage& echo, const std::vector<Token>& tokens,
                  const std::vector<TokenLogprobs>& scores) const {
    TextStream stream(tokenizer_, {.control_tokens = false});
    std::string_view rest = echo.text;
    for (size_t i = 0; i < tokens.size(); ++i) {
      add_logprobs(echo, tokens[i], i == 0 ? nullptr : &scores[i - 1]);
      // A control token takes room only where the text spells it, and so an added BOS does not.
      const std::string name = token_name(tokenizer_, tokens[i]);
      std::string shown = stream.add(tokens[i]).text;
      if (shown.empty() && rest.starts_with(name)) shown = name;
      rest.remove_prefix(std::min(shown.size(), rest.size()));
      echo.characters += static_cast<int64_t>(text::count_characters(shown));
    }
  }

  /// A prompt's first token has no `logprobs`.
  void add_logprobs(Passage& passage, Token token, const TokenLogprobs* logprobs) const {
    const std::string name = token_name(tokenizer_, token);
    Json top;
    if (logprobs != nullptr) {
      // Tokens may share a name, and the likeliest then stands for them.
      for (const auto& [other, logprob] : logprobs->top)
        top.emplace(token_name(tokenizer_, other), finite_logprob(logprob));
      top.emplace(name, finite_logprob(logprobs->logprob));
    }
    append_item(passage.tokens, json_text(name));
    append_item(passage.token_logprobs,
                logprobs != nullptr ? json_text(finite_logprob(logprobs->logprob)) : "null");
    append_item(passage.top_logprobs, json_text(top));
    append_item(passage.text_offsets, std::to_string(passage.characters));
  }

  std::string text_of_choice(int64_t index) const {
    const Passage& p = passages_[index];
    const std::string logprobs =
        has_logprobs_
            ? fmt::format(
                  R"({{"tokens":[{}],"token_logprobs":[{}],"top_logprobs":[{}],"text_offset":[{}]}})",
                  p.tokens, p.token_logprobs, p.top_logprobs, p.text_offsets)
            : "null";
    return choice_text(index,
                       fmt::format(R"("text":{},"logprobs":{})", json_text(p.text), logprobs),
                       finish_reason(reasons_[index], false));
  }

  void flush(std::string& out, int64_t index) {
    Passage& passage = passages_[index];
    const bool has_news =
        !passage.text.empty() || !passage.tokens.empty() || reasons_[index] != StopReason::none;
    if (!is_stream() || !has_news) return;
    write_chunk(out, text_of_choice(index));
    passage = {.characters = passage.characters};
  }

  std::string whole_choices() const override {
    std::string items;
    for (int64_t index = 0; index < std::ssize(passages_); ++index)
      append_item(items, text_of_choice(index));
    return items;
  }

  const Tokenizer& tokenizer_;
  int64_t n_;
  bool has_logprobs_;
  std::vector<std::string> echoes_;
  std::vector<Prompt> scored_;
  std::vector<Passage> passages_;
  std::vector<StopReason> reasons_;
};

/// `prompt` is a text, a list of ids, or a list of either.
std::vector<Field> prompts_in(const Field& prompt) {
  const Json& json = prompt.json();
  const bool is_several = json.is_array() && !json.empty() && !json[0].is_number();
  return is_several ? prompt.items() : std::vector{prompt};
}

/// Each completion has a copy of its prompt and its scores, and each prompt has the biases.
void check_size(const Field& prompts, const Task& task) {
  constexpr int64_t most_values = 4'000'000;
  const GenerateOptions& options = task.options;
  const int64_t for_token = options.n * (task.scores_prompts ? 2 + *options.logprobs : 1);
  int64_t values = 0;
  for (const Prompt& prompt : task.prompts)
    values += std::ssize(prompt.tokens) * for_token + std::ssize(options.logit_bias);
  if (values > most_values) {
    prompts.refuse(
        "with 'n', 'logprobs' and 'logit_bias' needs {} values, which is more than {}; "
        "split the request",
        values, most_values);
  }
}

}  // namespace

Task completion_task(const Field& body, const ServedModel& model) {
  constexpr int64_t usual_max_tokens = 16;
  constexpr int64_t most_completions = 2048;
  Task task = start_task(body, model);
  GenerateOptions& options = task.options;
  options.max_tokens = options.max_tokens.value_or(usual_max_tokens);
  if (const Field logprobs = body["logprobs"]; logprobs && logprobs.json() != false)
    options.logprobs = logprobs.integer(0, most_top_logprobs);
  refuse_unless(body["tools"], Json::array());
  const bool echoes = body["echo"].flag_or(false);
  task.scores_prompts = echoes && options.logprobs;

  const std::vector<Field> prompts = prompts_in(body["prompt"]);
  if (std::ssize(prompts) * options.n > most_completions)
    body["prompt"].refuse("and 'n' ask for more than {} completions", most_completions);
  const EncodeOptions encoding{.markers = body["add_special_tokens"].flag_or(true)};
  std::vector<std::string> texts;
  for (const Field& given : prompts) {
    const Prompt& prompt =
        task.prompts.emplace_back(given.is_text() ? model.tokenizer.encode(given.text(), encoding)
                                                  : given.tokens(model.config.vocabulary),
                                  Prompt::Kind::text);
    check_length(given, prompt, model);
    if (echoes)
      texts.push_back(given.is_text() ? given.text() : model.tokenizer.decode(prompt.tokens));
  }
  check_size(body["prompt"], task);
  task.writer = std::make_unique<CompletionWriter>(body, model, task, std::move(texts));
  return task;
}

}  // namespace lanewise::server
