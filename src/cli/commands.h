#pragma once

// Each function adds one subcommand, whose callback does the work. The exit status is:
//   0  if the callback returns;
//   1  if it throws an `Error`, whose message is printed, or `ReportedFailure`;
//   2  if the arguments do not parse, or it throws a `CLI::ParseError`;
//   130  if it throws `Interrupted`.

namespace CLI {
class App;
}

namespace lanewise::cli {

/// Thrown by a command that has already printed what went wrong.
struct ReportedFailure {};
/// Thrown by a command that Ctrl-C has stopped, once it has tidied up.
struct Interrupted {};

void add_device_command(CLI::App& app);
void add_info_command(CLI::App& app);
void add_generate_command(CLI::App& app);
void add_chat_command(CLI::App& app);
void add_serve_command(CLI::App& app);
void add_tokenize_command(CLI::App& app);
void add_perplexity_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_test_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_inspect_command(CLI::App& app);
void add_build_command(CLI::App& app);

}  // namespace lanewise::cli
