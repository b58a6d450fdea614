#include <memory>

#include <CLI/CLI.hpp>

#include "base/fail.h"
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
  GenerateOptions generate;
  std::vector<ChatMessage> opening;
  TextChoice prompt;
  ProfileOptions profile;
  bool is_raw = false;
};

/// Adds the options that `generate` and `chat` share, and returns those that need a chat template.
std::vector<CLI::Option*> add_talk_options(CLI::App& command, Talk& talk) {
  add_generate_options(command, talk.generate);
  add_model_options(command, talk.model);
  talk.profile.add_to(command);
  std::vector<CLI::Option*> options =
      add_chat_options(command, talk.model.options.chat_template, talk.generate.chat);
  options.push_back(
      add_parsed_option(command, "--system", "The system message", [&](const std::string& text) {
        talk.opening = {{"system", text}};
      })->type_name("TEXT"));
  return options;
}

void run_generate(const Talk& talk) {
  const std::string prompt = talk.prompt.read_as_prompt();
  const Model model = load_model(talk.model);
  const bool is_base_model = model.tokenizer().chat_template().empty();
  ReplyPrinter printer(model, talk.generate);
  talk.profile.around([&] {
    if (talk.is_raw ||
        (is_base_model && talk.opening.empty() && talk.generate.chat.variables.empty())) {
      if (!talk.is_raw) remark("it has no chat template, so it continues the text");
      printer.complete(prompt);
    } else {
      std::vector<ChatMessage> messages = talk.opening;
      messages.push_back({"user", prompt});
      printer.answer(messages);
    }
  });
  if (printer.was_interrupted()) throw Interrupted();
}

/// Returns whether it refused a message.
bool converse(const Talk& talk, const Model& model, LineReader& lines) {
  std::vector<ChatMessage> messages = talk.opening;
  messages.push_back({"user", "Hello"});
  model.tokenizer().render_chat(messages, talk.generate.chat);  // Fail early on a bad template.
  messages.pop_back();
  ReplyPrinter printer(model, talk.generate);
  if (lines.is_interactive())
    remark("Ctrl-C stops a reply, /clear starts anew, and /exit or Ctrl-D ends.");
  bool has_refused = false;
  for (auto line = lines.next(); line && line != "/exit"; line = lines.next()) {
    if (line == "/clear") messages = talk.opening;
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
  bool has_refused = false;
  talk.profile.around([&] { has_refused = converse(talk, model, lines); });
  if (has_refused) throw ReportedFailure();
}

}  // namespace

void add_generate_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command = *app.add_subcommand("generate", "Have a language model answer a prompt");
  talk->prompt.add_to(command);
  CLI::Option* raw =
      command.add_flag("--raw", talk->is_raw, "Continue the text, with no chat template");
  for (CLI::Option* option : add_talk_options(command, *talk)) option->excludes(raw);
  command.callback([talk] { run_generate(*talk); });
}

void add_chat_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command = *app.add_subcommand("chat", "Talk with a language model, a line at a time");
  add_talk_options(command, *talk);
  command.callback([talk] { run_chat(*talk); });
}

}  // namespace lanewise::cli
