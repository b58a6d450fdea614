#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <utility>

#include <CLI/CLI.hpp>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/suite_options.h"
#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"
#include "suite/suite.h"

namespace lanewise::cli {
namespace {

using suite::Case;
using suite::Status;
using suite::Tier;

struct TestOptions {
  SuiteOptions suite;
  bool full = false;
  bool huge = false;
  bool verbose = false;
  int jobs = suite::host_cores();
};

std::vector<Case> chosen_cases(const TestOptions& options) {
  std::vector<Tier> tiers;
  if (options.full || !options.huge) tiers.push_back(Tier::standard);
  if (options.full) tiers.push_back(Tier::full);
  if (options.huge) tiers.push_back(Tier::huge);

  std::vector<Case> cases;
  const std::vector<Case> matching = suite::select_cases(tiers, options.suite.filter);
  for (const suite::Tuning& tuning : options.suite.sweep) {
    for (Case tuned : matching) {
      tuned.tuning = suite::tuning_for(tuned, tuning);
      cases.push_back(std::move(tuned));
    }
  }
  if (cases.empty()) {
    refuse("test: no case matches '{}'; `lanewise test --list` names them", options.suite.filter);
  }
  return cases;
}

void print_outcome(const Case& tested, const suite::Outcome& outcome) {
  switch (outcome.status) {
    case Status::passed: fmt::print("ok    {}\n", tested.name()); break;
    case Status::failed: fmt::print("FAIL  {}\n      {}\n", tested.name(), outcome.reason); break;
    case Status::skipped: fmt::print("skip  {}: {}\n", tested.name(), outcome.reason); break;
  }
  std::fflush(stdout);
}

void run_tests(const TestOptions& options) {
  const std::vector<Case> cases = chosen_cases(options);
  if (options.suite.list) {
    for (const Case& listed : cases) fmt::print("{}\n", listed.name());
    return;
  }
  const Device device = open_device(options.suite.device);
  fmt::print("{}: {}\n", device.name(), device.description());

  const auto start = std::chrono::steady_clock::now();
  std::map<Status, int> counts;
  int64_t done = 0;
  Progress progress;
  progress.show(cases[0].name(), done, std::ssize(cases));
  suite::run_cases(cases, device, options.jobs, [&](const Case& tested, const auto& outcome) {
    ++counts[outcome.status];
    if (options.verbose || outcome.status != Status::passed) {
      progress.clear();
      print_outcome(tested, outcome);
    }
    if (++done < std::ssize(cases)) progress.show(cases[done].name(), done, std::ssize(cases));
  });
  progress.clear();

  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const CompileStats kernels = device.compile_stats();
  fmt::print("{:.1f} s; {} kernels compiled, {} from the cache\n", elapsed.count(),
             kernels.compiled, kernels.from_disk);
  fmt::print("{} passed, {} failed, {} skipped\n", counts[Status::passed], counts[Status::failed],
             counts[Status::skipped]);
  if (counts[Status::failed] > 0) throw ReportedFailure();
}

}  // namespace

void add_test_command(CLI::App& app) {
  const auto options = std::make_shared<TestOptions>();
  CLI::App& command = *app.add_subcommand("test", "Check the ops against plain references");
  add_suite_options(command, options->suite);
  command.add_flag("--full", options->full, "Add the remaining dtypes, views and variants");
  command.add_flag("--huge", options->huge, "Run the cases past 2^31 elements or bytes instead");
  command.add_flag("-v,--verbose", options->verbose, "Name the cases that pass too");
  command.add_option("-j,--jobs", options->jobs, "Cases that run at once (default: one a core)")
      ->check(CLI::Range(1, 1024));
  command.callback([options] { run_tests(*options); });
}

}  // namespace lanewise::cli
