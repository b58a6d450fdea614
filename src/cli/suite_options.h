#pragma once

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <lanewise/base/error.h>

#include "cli/device_option.h"
#include "suite/bench/sweep.h"

namespace lanewise::cli {

/// What `test` and `bench` both take.
struct SuiteOptions {
  std::string filter;
  std::string device;
  std::vector<suite::Tuning> sweep{suite::Tuning()};
  bool list = false;
};

inline void add_suite_options(CLI::App& command, SuiteOptions& options) {
  command.add_option("FILTER", options.filter,
                     "Words that a name must all contain; commas separate alternatives");
  add_device_option(command, options.device);
  const auto parse_tuning = [&options](const std::vector<std::string>& settings) {
    try {
      options.sweep = suite::parse_sweep(settings);
    } catch (const Error& error) {
      throw CLI::ValidationError("--tune", error.what());
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--tune", parse_tuning, "Force a kernel variant; every combination of values is run")
      ->type_name("NAME=N[,N...]")
      ->allow_extra_args(false);
  command.add_flag("--list", options.list, "Print the names and run nothing");
}

}  // namespace lanewise::cli
