#include <algorithm>
#include <array>
#include <memory>

#include <CLI/CLI.hpp>

#include "base/fail.h"
#include "base/table.h"
#include "cli/commands.h"
#include "suite/bench/diff.h"
#include "suite/bench/units.h"

namespace lanewise::cli {
namespace {

using suite::Change;
using suite::RowDiff;

struct DiffOptions {
  std::string old_path;
  std::string new_path;
  double threshold = 5;
};

std::string table_of(const std::vector<RowDiff>& diffs) {
  constexpr std::array verdicts{"", "faster", "SLOWER", "added", "removed"};
  const auto time = [](std::optional<double> seconds) {
    return seconds ? suite::time_text(*seconds) : "-";
  };
  Table table(
      {{"row"}, {"old", Align::right}, {"new", Align::right}, {"change", Align::right}, {""}});
  for (const RowDiff& diff : diffs) {
    const bool is_in_both = diff.old_seconds && diff.new_seconds;
    table.add_row({diff.name, time(diff.old_seconds), time(diff.new_seconds),
                   is_in_both ? fmt::format("{:+.1f}%", diff.percent) : "-",
                   verdicts.at(static_cast<size_t>(diff.change))});
  }
  return table.to_string();
}

void run_diff(const DiffOptions& options) {
  if (!(options.threshold >= 0)) {
    throw CLI::ValidationError("--threshold", "a percentage must be 0 or more");
  }
  const suite::Timings before = suite::read_timings(options.old_path);
  const suite::Timings after = suite::read_timings(options.new_path);
  const std::vector<RowDiff> diffs = suite::diff_timings(before, after, options.threshold);
  const auto count = [&](Change change) {
    return std::ranges::count(diffs, change, &RowDiff::change);
  };
  if (count(Change::added) + count(Change::removed) == std::ssize(diffs)) {
    refuse("diff: {} and {} have no row in common", options.old_path, options.new_path);
  }

  if (before.device != after.device) {
    fmt::print("The devices differ.\n  old: {}\n  new: {}\n", before.device, after.device);
  }
  fmt::print("{}{} slower, {} faster, {} within {}%, {} added, {} removed\n", table_of(diffs),
             count(Change::slower), count(Change::faster), count(Change::same), options.threshold,
             count(Change::added), count(Change::removed));
  if (count(Change::slower) > 0) throw ReportedFailure();
}

}  // namespace

void add_diff_command(CLI::App& app) {
  const auto options = std::make_shared<DiffOptions>();
  CLI::App& command =
      *app.add_subcommand("diff", "Compare two files from `bench --json`; fail if a row is slower");
  command.add_option("OLD", options->old_path, "The earlier results")->required();
  command.add_option("NEW", options->new_path, "The later results")->required();
  command.add_option("--threshold", options->threshold, "The change in time that counts as noise")
      ->type_name("PERCENT")
      ->capture_default_str();
  command.callback([options] { run_diff(*options); });
}

}  // namespace lanewise::cli
