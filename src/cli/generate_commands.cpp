#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/fail.h"
#include "cli/batch_run.h"
#include "cli/commands.h"
#include "cli/line_reader.h"
#include "cli/model_options.h"
#include "cli/output.h"
#include "cli/parsed_option.h"
#include "cli/profile_options.h"
#include "cli/reply_printer.h"

namespace lanewise::cli {
namespace {

struct Talk {
  ModelChoice model;
  EngineChoice engine;
  Query query;  ///< Without its prompt.
  TextChoice prompt;
  std::optional<std::string> prompts_file;
  bool wants_json = false;
  ProfileOptions profile;
};

/// Adds the options that `generate` and `chat` share, and returns those that need a chat template.
std::vector<CLI::Option*> add_talk_options(CLI::App& command, Talk& talk) {
  add_generate_options(command, talk.query.options);
  add_constraint_options(command, talk.query.options);
  add_model_options(command, talk.model);
  talk.engine.add_to(command);
  talk.profile.add_to(command);
  std::vector<CLI::Option*> options =
      add_chat_options(command, talk.model.options.chat_template, talk.query.options.chat);
  options.push_back(
      add_parsed_option(command, "--system", "The system message", [&](const std::string& text) {
        talk.query.system = text;
      })->type_name("TEXT"));
  return options;
}

void print_reply(const Model& model, const EngineOptions& engine, const Query& query,
                 const ProfileOptions& profile) {
  ReplyPrinter printer(model, query.options, engine);
  profile.around([&] {
    if (const auto messages = query.chat(model.tokenizer())) {
      printer.answer(*messages);
    } else {
      if (!query.is_raw) remark("it has no chat template, so it continues the text");
      printer.complete(std::get<std::string>(query.prompt));
    }
  });
  if (printer.was_interrupted()) throw Interrupted();
}

void answer_one(const Talk& talk) {
  Query query = talk.query;
  query.prompt = talk.prompt.read_as_prompt();
  if (talk.prompt.file.value_or("").ends_with(".jsonl"))
    remark("-f takes the whole file as one prompt; --prompts takes a prompt from each line");
  const Model model = load_model(talk.model);
  const EngineOptions engine = talk.engine.load(talk.model, model);
  const GenerateOptions& options = query.options;
  if (!talk.wants_json && !options.logprobs && options.n == 1 && options.chat.tools.empty())
    return print_reply(model, engine, query, talk.profile);
  talk.profile.around([&] { BatchRun(model, engine).run(query); });
}

void answer_file(const Talk& talk, const std::string& path) {
  LineFeed feed(path);
  const Model model = load_model(talk.model);
  const EngineOptions engine = talk.engine.load(talk.model, model);
  talk.profile.around([&] { BatchRun(model, engine).run(feed, talk.query); });
}

/// Returns whether it refused a message.
bool converse(const Talk& talk, const Model& model, const EngineOptions& engine,
              LineReader& lines) {
  std::vector<ChatMessage> opening;
  if (talk.query.system) opening.push_back({"system", *talk.query.system});
  std::vector<ChatMessage> messages = opening;
  messages.push_back({"user", "Hello"});
  model.tokenizer().render_chat(messages,
                                talk.query.options.chat);  // Fail early on a bad template.
  messages.pop_back();
  ReplyPrinter printer(model, talk.query.options, engine);
  if (lines.is_interactive())
    remark("Ctrl-C stops a reply, /clear starts anew, and /exit or Ctrl-D ends.");
  bool has_refused = false;
  for (auto line = lines.next(); line && line != "/exit"; line = lines.next()) {
    if (line == "/clear") messages = opening;
    if (line == "/clear" || line->empty()) continue;
    messages.push_back({"user", *line});
    try {
      std::string reply = printer.answer(messages);
      messages.push_back({"assistant", std::move(reply)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      remark("lanewise: {}. The message is left out; /clear starts anew.", error.what());
      messages.pop_back();
      has_refused = true;
    }
  }
  return has_refused;
}

void run_chat(const Talk& talk) {
  LineReader lines;
  const Model model = load_model(talk.model);
  const EngineOptions engine = talk.engine.load(talk.model, model);
  bool has_refused = false;
  talk.profile.around([&] { has_refused = converse(talk, model, engine, lines); });
  if (has_refused) throw ReportedFailure();
}

}  // namespace

void add_generate_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command =
      *app.add_subcommand("generate", "Have a language model answer a prompt, or a file of them");
  const std::vector<CLI::Option*> texts = talk->prompt.add_to(command);
  CLI::Option* prompts =
      add_parsed_option(command, "--prompts", "A file of JSON lines with a prompt each, or -",
                        [&file = talk->prompts_file](const std::string& path) { file = path; })
          ->type_name("FILE");
  for (CLI::Option* option : texts) option->excludes(prompts);
  command.add_flag("--json", talk->wants_json,
                   "Write the result as a JSON line, as --prompts does");
  CLI::Option* raw =
      command.add_flag("--raw", talk->query.is_raw, "Continue the text, with no chat template");
  add_json_options(command, talk->query.options);
  add_tool_options(command, talk->query.options)->excludes(raw);
  for (CLI::Option* option : add_talk_options(command, *talk)) option->excludes(raw);
  for (CLI::Option* option : talk->engine.add_sizes_to(command)) option->needs(prompts);
  command.callback([talk] {
    if (talk->prompts_file) return answer_file(*talk, *talk->prompts_file);
    answer_one(*talk);
  });
}

void add_chat_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command = *app.add_subcommand("chat", "Talk with a language model, a line at a time");
  add_talk_options(command, *talk);
  command.callback([talk] { run_chat(*talk); });
}

}  // namespace lanewise::cli
