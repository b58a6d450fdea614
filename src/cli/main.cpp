#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <system_error>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace lanewise::cli {
namespace {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_bad_usage = 2;

int report_failure(const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "lanewise: %s\n", message);
  return exit_failed;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Compute kernels that are written once and run on GPUs and CPUs.", "lanewise");
  app.set_version_flag("--version", "lanewise " LANEWISE_VERSION);
  app.require_subcommand(1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_bad_usage;
  }
  return exit_done;
}

}  // namespace
}  // namespace lanewise::cli

int main(int argc, char** argv) {
  using namespace lanewise::cli;
  try {
    return parse_and_run(argc, argv);
  } catch (const ReportedFailure&) {
    return exit_failed;
  } catch (const std::exception& error) {
    return report_failure(error.what());
  }
}
