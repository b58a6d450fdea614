#pragma once

#include <functional>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>

namespace lanewise::cli {

/// The options --profile and --profile-trace.
class ProfileOptions {
 public:
  void add_to(CLI::App& command);

  /// Calls `work`. If asked to, it then prints a profile of that to standard error, and writes the
  /// trace.
  void around(const std::function<void()>& work) const;

 private:
  bool prints_ = false;
  std::optional<std::string> trace_file_;
};

}  // namespace lanewise::cli
