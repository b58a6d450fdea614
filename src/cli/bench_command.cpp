#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>

#include <CLI/CLI.hpp>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/suite_options.h"
#include "formats/output_file.h"
#include "suite/bench/report.h"
#include "suite/bench/units.h"
#include "suite/harness/runner.h"
#include "suite/models/models.h"
#include "suite/suite.h"

namespace lanewise::cli {
namespace {

using suite::Case;
using suite::Status;

struct BenchOptions {
  SuiteOptions suite;
  std::string json;
  bool quick = false;
  int skip = 0;
};

std::vector<Case> chosen_rows(const BenchOptions& options, const Device& device) {
  const auto tier = device.target().simt ? suite::Tier::gpu_speed : suite::Tier::cpu_speed;
  std::vector<Case> rows = suite::select_cases({tier}, options.suite.filter);
  for (Case& row : suite::model_speed_rows()) {
    if (row.tier == tier && suite::matches(row.name(), options.suite.filter))
      rows.push_back(std::move(row));
  }
  if (options.quick) std::erase_if(rows, [](const Case& row) { return !row.is_quick; });
  rows.erase(rows.begin(), rows.begin() + std::min<int64_t>(options.skip, std::ssize(rows)));
  if (rows.empty()) {
    refuse("bench: no row for {} matches '{}'; `lanewise bench --list` names them", device.name(),
           options.suite.filter);
  }
  return rows;
}

Case tuned(Case row, const suite::Tuning& tuning) {
  row.tuning = suite::tuning_for(row, tuning);
  return row;
}

/// Prints a line as soon as its row is measured, in columns that are sized beforehand.
class RowPrinter {
 public:
  RowPrinter(const std::vector<Case>& rows, const std::vector<suite::Tuning>& sweep) {
    for (const Case& row : rows) {
      for (const suite::Tuning& tuning : sweep) {
        width_ = std::max(width_, tuned(row, tuning).name().size());
      }
    }
    print_line("row", columns("time", "GB/s", "TFLOP/s", "spread", "scratch"));
  }

  void print(const Case& row, const suite::Measurement& found) const {
    const bool moves_data = row.timing != suite::Timing::host && row.bytes > 0;
    const std::string rate = fmt::format("{:.1f}", row.bytes / found.seconds * 1e-9);
    const std::string flops = fmt::format("{:.3f}", row.flops / found.seconds * 1e-12);
    print_line(row.name(),
               columns(suite::time_text(found.seconds), moves_data ? rate : "-",
                       row.flops > 0 ? flops : "-", fmt::format("{:.1f}%", 100 * found.spread),
                       suite::size_text(found.scratch_bytes)));
    for (const auto& [name, value] : found.figures) fmt::print("    {}: {:.5g}\n", name, value);
  }

  void print(const Case& row, const suite::Outcome& outcome) const {
    print_line(row.name(),
               (outcome.status == Status::failed ? "FAIL: " : "skip: ") + outcome.reason);
  }

 private:
  static std::string columns(std::string_view time, std::string_view rate, std::string_view flops,
                             std::string_view spread, std::string_view scratch) {
    return fmt::format("{:>10}  {:>7}  {:>8}  {:>6}  {:>10}", time, rate, flops, spread, scratch);
  }

  void print_line(std::string_view name, std::string_view rest) const {
    fmt::print("{:<{}}  {}\n", name, width_, rest);
    std::fflush(stdout);
  }

  size_t width_ = 0;
};

struct Results {
  std::vector<suite::MeasuredCase> rows;
  int failures = 0;
  int untried = 0;  ///< The rows after one that left the device unusable.
};

bool still_works(const Device& device) {
  const auto round_trip = [&] { Tensor::zeros(device, u8, {1}).item<uint8_t>(); };
  return suite::attempt(round_trip).status == Status::passed;
}

Results measure_rows(const std::vector<Case>& rows, const std::vector<suite::Tuning>& sweep,
                     const Device& device) {
  const RowPrinter printer(rows, sweep);
  Progress progress;
  Results results;
  int64_t done = 0;
  for (const Case& row : rows) {
    std::optional<suite::Benchmark> benchmark;
    for (const suite::Tuning& tuning : sweep) {
      const Case variant = tuned(row, tuning);
      progress.show(variant.name(), done++, std::ssize(rows) * std::ssize(sweep));
      const suite::Outcome outcome = suite::attempt([&] {
        if (!benchmark) benchmark.emplace(row, device);
        results.rows.push_back({variant, benchmark->measure(tuning)});
      });
      progress.clear();
      if (outcome.status == Status::passed) {
        printer.print(variant, results.rows.back().measurement);
      } else {
        printer.print(variant, outcome);
      }
      if (outcome.status == Status::failed) ++results.failures;
    }
    benchmark.reset();
    if (!still_works(device)) {
      results.untried = static_cast<int>(&rows.back() - &row);
      break;
    }
    device.trim_memory();
  }
  return results;
}

void run_bench(const BenchOptions& options) {
  const Device device = open_device(options.suite.device);
  if (device.target().is_checked) {
    refuse(
        "bench: {} is an interpreter, whose times say nothing of {}; use it with `lanewise test`",
        device.name(), device.target().name);
  }
  const std::vector<Case> rows = chosen_rows(options, device);
  if (options.suite.list) {
    for (const Case& row : rows) fmt::print("{}\n", row.name());
    return;
  }
  if (!options.json.empty()) OutputFile::check_writable(options.json);

  fmt::print("{}: {}\n", device.name(), device.description());
  const Results results = measure_rows(rows, options.suite.sweep, device);
  std::optional<int64_t> resume_at;
  if (results.untried > 0) {
    resume_at = options.skip + std::ssize(rows) - results.untried;
    fmt::print("The device has failed; --skip {} runs the remaining rows\n", *resume_at);
  }
  if (!options.json.empty()) {
    write_file(options.json, suite::report_json(device, results.rows, resume_at));
  }
  fmt::print("{} checked and timed, {} failed\n", results.rows.size(), results.failures);
  if (results.failures > 0 || resume_at) throw ReportedFailure();
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& command =
      *app.add_subcommand("bench", "Check ops and models at full size, and time them");
  add_suite_options(command, options->suite);
  command.add_option("--json", options->json, "Write the results to this file")->type_name("FILE");
  command.add_flag("--quick", options->quick, "Only a row or two of each family");
  command.add_option("--skip", options->skip, "Leave out this many rows at the start")
      ->check(CLI::Range(0, 1 << 20));
  command.callback([options] { run_bench(*options); });
}

}  // namespace lanewise::cli
