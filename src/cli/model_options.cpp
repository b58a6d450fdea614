#include "cli/model_options.h"

#include <cmath>
#include <cstdio>
#include <map>

#include <unistd.h>

#include "base/fail.h"
#include "cli/device_option.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "cli/parsed_option.h"
#include "cli/progress.h"
#include "formats/text_file.h"
#include "models/named_options.h"
#include "text/encoding/normalizers.h"
#include "text/unicode/utf8.h"

namespace lanewise::cli {
namespace {

template <class Setting>
CLI::Option* add_count(CLI::App& command, const std::string& flag, const std::string& help,
                       int64_t least, Setting& setting) {
  return add_parsed_option(command, flag, help,
                           [least, &setting](const std::string& text) {
                             const auto count = parse_integer<int64_t>(text);
                             if (count < least)
                               refuse("it is {}, but must be at least {}", count, least);
                             setting = count;
                           })
      ->type_name("N");
}

void add_number(CLI::App& command, const std::string& flag, const std::string& help, float most,
                std::optional<float>& setting) {
  add_parsed_option(command, flag, help, [most, &setting](const std::string& text) {
    setting = parse_f32(text);
    if (setting >= 0 && setting <= most) return;
    refuse("it is {}, but must be from 0 to {}", text, most);
  })->type_name("X");
}

void add_penalty(CLI::App& command, const std::string& flag, const std::string& help,
                 float& setting) {
  add_parsed_option(command, flag, help, [&setting](const std::string& text) {
    setting = parse_f32(text);
    if (!std::isfinite(setting)) refuse("it is {}, but must be finite", text);
  })->type_name("X");
}

void add_stop_option(CLI::App& command, std::vector<std::string>& stop) {
  add_parsed_option(command, "--stop", "End the reply before this text; may be repeated",
                    [&stop](const std::string& text) {
                      if (text.empty()) refuse("it is empty");
                      stop.push_back(text);
                    })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name("TEXT");
}

void add_bias_option(CLI::App& command, std::map<Token, float>& biases) {
  add_list_option(command, "--logit-bias", "Add X to a token's logit; -inf bans the token",
                  [&biases](const std::string& text) {
                    const size_t equals = text.find('=');
                    if (equals == std::string::npos) refuse("'{}' is not TOKEN=X", text);
                    biases[parse_integer<Token>(text.substr(0, equals))] =
                        parse_f32(text.substr(equals + 1));
                  })
      ->type_name("TOKEN=X,...");
}

/// `read` gives the text that the option's value stands for, which must not be empty.
CLI::Option* add_text_option(CLI::App& command, const std::string& flag, const std::string& help,
                             std::string (*read)(const std::string&), std::string& text) {
  return add_parsed_option(command, flag, help, [read, &text](const std::string& given) {
    text = read(given);
    if (text.empty()) refuse("'{}' is empty", given);
  });
}

/// JSON starts with a bracket. Anything else names a file.
std::string json_or_file(const std::string& given) {
  return given.starts_with('{') || given.starts_with('[') ? given : read_text(given);
}

}  // namespace

void add_source(CLI::App& command, std::string& source) {
  command.add_option("MODEL", source, "A Hugging Face folder, a GGUF file, or a hub name")
      ->required();
}

void add_model_options(CLI::App& command, ModelChoice& choice) {
  add_source(command, choice.source);
  add_device_option(command, choice.device);
  add_parsed_option(command, "--dtype", "Of the activations and the KV cache: f32, f16 or bf16",
                    [&](const std::string& name) { choice.options.dtype = parse_dtype(name); })
      ->type_name("TYPE");
  command.add_flag("--exact-activations", choice.options.exact_activations,
                   "Do not round activations to int8 beside quantized weights");
  add_count(command, "--context",
            choice.options.context ? fmt::format("In tokens (default: {})", *choice.options.context)
                                   : "In tokens (default: the model's own, if it fits)",
            1, choice.options.context);
}

void add_generate_options(CLI::App& command, GenerateOptions& options) {
  constexpr float huge = 1e6f;
  Sampling& sampling = options.sampling;
  add_count(command, "-n,--max-tokens", "The most tokens in a reply", 0, options.max_tokens);
  add_number(command, "--temperature", "0 takes the best token (default: the model's own)", huge,
             sampling.temperature);
  add_count(command, "--top-k", "Draw from this many best tokens; 0 means all", 0, sampling.top_k);
  add_number(command, "--top-p", "Draw from the best tokens that make up this share", 1,
             sampling.top_p);
  add_number(command, "--min-p", "Draw from tokens at least this likely beside the best", 1,
             sampling.min_p);
  add_number(command, "--repetition-penalty", "Above 1, it holds back tokens that have appeared",
             huge, sampling.repetition_penalty);
  add_penalty(command, "--presence-penalty", "Lowers the logit of each token in the reply",
              options.presence_penalty);
  add_penalty(command, "--frequency-penalty", "Lowers it for each time that the token occurs",
              options.frequency_penalty);
  add_bias_option(command, options.logit_bias);
  add_stop_option(command, options.stop);
  add_parsed_option(command, "--seed", "Repeats the draws (default: a random one)",
                    [&](const std::string& text) { options.seed = parse_integer<uint64_t>(text); })
      ->type_name("N");
}

void add_json_options(CLI::App& command, GenerateOptions& options) {
  add_count(command, "--logprobs", "Give log-probabilities, with the N likeliest tokens, as JSON",
            0, options.logprobs);
  add_count(command, "--completions", "Give N replies to each prompt, as JSON", 1, options.n);
}

void add_constraint_options(CLI::App& command, GenerateOptions& options) {
  CLI::Option* schema =
      add_text_option(command, "--json-schema", "The answer fits this JSON Schema", json_or_file,
                      options.json_schema)
          ->type_name("JSON|FILE");
  CLI::Option* regex = add_text_option(
                           command, "--regex", "The answer matches this regular expression",
                           [](const std::string& given) { return given; }, options.regex)
                           ->type_name("TEXT");
  add_text_option(command, "--grammar", "The answer follows this file's GBNF grammar", read_text,
                  options.grammar)
      ->type_name("FILE")
      ->excludes(schema, regex->excludes(schema));
}

CLI::Option* add_tool_options(CLI::App& command, GenerateOptions& options) {
  add_parsed_option(
      command, "--tool-choice", "auto, none, required, or a tool's name",
      [&](const std::string& name) { models::choose_tools(options.tool_choice, name); })
      ->type_name("NAME");
  return add_text_option(command, "--tools", "A list of tools; the result is then JSON",
                         json_or_file, options.chat.tools)
      ->type_name("JSON|FILE");
}

std::vector<CLI::Option*> add_chat_options(CLI::App& command, std::string& chat_template,
                                           ChatOptions& options) {
  return {command
              .add_option("--chat-template", chat_template,
                          "A Jinja file, or the name of another of the model's templates")
              ->type_name("FILE"),
          command
              .add_option("--chat-template-kwargs", options.variables,
                          R"(The template's variables, as in '{"enable_thinking": false}')")
              ->type_name("JSON")};
}

Model load_model(const ModelChoice& choice) {
  const ModelFiles files(choice.source);
  files.tokenizer();  // Fail on a bad tokenizer before the weights load.
  ModelOptions options = choice.options;
  options.device = open_device(choice.device);
  remark("{} with {:.0f} M parameters on {} needs {}", files.config().architecture,
         files.parameters() * 1e-6, options.device->name(), files.memory_need(options).to_string());
  if (const int64_t trained = files.config().trained_context;
      trained > 0 && options.context > trained)
    remark("it was trained on {} tokens, and may lose the thread beyond those", trained);
  Progress progress;
  options.progress = [&](int64_t done, int64_t total) {
    progress.show(fmt::format("loading: {:.2f} of {:.2f} GB", done * 1e-9, total * 1e-9));
  };
  return Model(files, options);
}

void EngineChoice::add_to(CLI::App& command) {
  add_parsed_option(command, "--draft", "Speculate with 'ngram', or with a smaller model",
                    [this](const std::string& value) { draft = value; })
      ->type_name("DRAFT");
  command.add_flag("--reproducible", options.reproducible,
                   "Give the same reply in any batch on a GPU, as a CPU always does");
}

std::vector<CLI::Option*> EngineChoice::add_sizes_to(CLI::App& command) {
  return {
      add_count(command, "--max-sequences", "The most replies that run at once", 1,
                options.max_sequences),
      add_count(command, "--cache-tokens", "The KV cache of all replies together", 1,
                options.cache_tokens),
      add_count(command, "--step-tokens", "The token budget of a step", 1, options.step_tokens)};
}

EngineOptions EngineChoice::load(const ModelChoice& choice, const Model& model) const {
  EngineOptions loaded = options;
  if (draft == "ngram") {
    loaded.draft = NgramDraft{};
  } else if (draft) {
    loaded.draft = load_model({*draft,
                               choice.device,
                               {.dtype = choice.options.dtype,
                                .exact_activations = choice.options.exact_activations,
                                .context = model.context()}});
  }
  return loaded;
}

std::vector<CLI::Option*> TextChoice::add_to(CLI::App& command) {
  CLI::Option* given = add_parsed_option(command, "-p,--prompt", "The text",
                                         [this](const std::string& value) { text = value; });
  CLI::Option* filed =
      add_parsed_option(command, "-f,--file", "A file with the text, or - for standard input",
                        [this](const std::string& value) { file = value; });
  return {given->type_name("TEXT"), filed->type_name("FILE")->excludes(given)};
}

std::string TextChoice::read() const {
  if (text) return *text;
  if (!file && isatty(STDIN_FILENO) != 0) throw CLI::RequiredError("-p TEXT or -f FILE");
  return read_text(file.value_or("-"));
}

std::string TextChoice::read_as_prompt() const {
  return text ? *text : text::with_replaced(read(), "\r\n", "\n");
}

std::string read_text(const std::string& path) {
  constexpr size_t longest_text = size_t{1} << 30;
  std::string text = formats::read_text_file(path == "-" ? "/dev/stdin" : path, longest_text);
  text::check_utf8(path == "-" ? "standard input" : path, text);
  return text;
}

}  // namespace lanewise::cli
