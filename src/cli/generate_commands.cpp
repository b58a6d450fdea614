#include <iostream>
#include <memory>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/model_options.h"
#include "cli/parsed_option.h"
#include "cli/speaker.h"

namespace lanewise::cli {
namespace {

struct Talk {
  ModelChoice model;
  GenerateOptions generate;
  std::vector<ChatMessage> opening;
  TextChoice prompt;
  bool is_raw = false;
};

/// Gives the option --system.
CLI::Option* add_talk_options(CLI::App& command, Talk& talk) {
  add_generate_options(command, talk.generate);
  add_model_options(command, talk.model);
  return add_parsed_option(command, "--system", "The system message",
                           [&](const std::string& text) { talk.opening = {{"system", text}}; })
      ->type_name("TEXT");
}

void run_generate(const Talk& talk) {
  const std::string prompt = talk.prompt.read();
  const Model model = load_model(talk.model);
  const bool is_base_model = model.tokenizer().chat_format().empty();
  Speaker speaker(model, talk.generate);
  if (talk.is_raw || (is_base_model && talk.opening.empty())) {
    if (!talk.is_raw) fmt::print(stderr, "it has no chat template, so it continues the text\n");
    speaker.complete(prompt);
  } else {
    std::vector<ChatMessage> messages = talk.opening;
    messages.push_back({"user", prompt});
    speaker.answer(messages);
  }
  if (speaker.was_interrupted()) throw Interrupted();
}

std::optional<std::string> next_line() {
  if (isatty(STDIN_FILENO) != 0) fmt::print(stderr, "\n> ");
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

void run_chat(const Talk& talk) {
  const Model model = load_model(talk.model);
  model.tokenizer().encode_chat({{"user", ""}});  // A model that cannot chat is refused at once.
  Speaker speaker(model, talk.generate);
  if (isatty(STDIN_FILENO) != 0)
    fmt::print(stderr, "Ctrl-C stops a reply, /clear starts anew, and /exit or Ctrl-D ends.\n");
  std::vector<ChatMessage> messages = talk.opening;
  bool has_refused = false;
  for (auto line = next_line(); line && line != "/exit"; line = next_line()) {
    if (line == "/clear") messages = talk.opening;
    if (line == "/clear" || line->empty()) continue;
    messages.push_back({"user", *line});
    try {
      std::string reply = speaker.answer(messages);
      messages.push_back({"assistant", std::move(reply)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      fmt::print(stderr, "lanewise: {}. The message is left out; /clear starts anew.\n",
                 error.what());
      messages.pop_back();
      has_refused = true;
    }
  }
  if (has_refused) throw ReportedFailure();
}

}  // namespace

void add_generate_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command = *app.add_subcommand("generate", "Have a language model answer a prompt");
  talk->prompt.add_to(command);
  CLI::Option* raw =
      command.add_flag("--raw", talk->is_raw, "Continue the text, with no chat format");
  add_talk_options(command, *talk)->excludes(raw);
  command.callback([talk] { run_generate(*talk); });
}

void add_chat_command(CLI::App& app) {
  const auto talk = std::make_shared<Talk>();
  CLI::App& command = *app.add_subcommand("chat", "Talk with a language model, a line at a time");
  add_talk_options(command, *talk);
  command.callback([talk] { run_chat(*talk); });
}

}  // namespace lanewise::cli
