#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/join.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace lanewise::cli {
namespace {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_bad_usage = 2;
constexpr int exit_interrupted = 128 + SIGINT;

int report_failure(const std::string& message) {
  std::fflush(stdout);
  remark("lanewise: {}", message);
  return exit_failed;
}

/// Reports an unknown word first. CLI11 would report a missing argument, though a typo is the usual
/// cause of that.
std::string explain(const CLI::App& command, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = command.remaining();
  const std::vector<const CLI::App*> choices = command.get_subcommands(nullptr);
  if (!choices.empty()) {
    const std::string names = join(choices, ", ", &CLI::App::get_name);
    if (!unknown.empty()) return fmt::format("'{}' is not one of {}", unknown[0], names);
    if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) return "choose one of " + names;
  }
  return unknown.empty() ? error.what() : fmt::format("'{}' was not expected", unknown[0]);
}

int report_bad_usage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  std::string words = app.get_name();
  while (command->remaining().empty() && !command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  remark("{0}: {1}\nSee '{0} --help'.", words, explain(*command, error));
  return exit_bad_usage;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Compute kernels that are written once and run on GPUs and CPUs.", "lanewise");
  app.set_version_flag("--version", "lanewise " LANEWISE_VERSION);
  add_device_command(app);
  add_info_command(app);
  add_generate_command(app);
  add_chat_command(app);
#ifdef LANEWISE_SERVER
  add_serve_command(app);
#endif
  add_tokenize_command(app);
  add_perplexity_command(app);
  add_run_command(app);
  add_test_command(app);
  add_bench_command(app);
  add_diff_command(app);
  add_inspect_command(app);
  add_build_command(app);
  app.require_subcommand(1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return report_bad_usage(app, error);
  }
  write_result("");
  return exit_done;
}

}  // namespace
}  // namespace lanewise::cli

int main(int argc, char** argv) {
  using namespace lanewise::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // Exceeding a file size limit then gives an error message.
  try {
    return parse_and_run(argc, argv);
  } catch (const ReportedFailure&) {
    return exit_failed;
  } catch (const Interrupted&) {
    return exit_interrupted;
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory");
  } catch (const std::exception& error) {
    return report_failure(error.what());
  }
}
