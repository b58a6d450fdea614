#pragma once

#include <functional>
#include <string>
#include <utility>

#include <CLI/CLI.hpp>

#include <lanewise/base/error.h>

namespace lanewise::cli {

/// Adds an option whose value `store` parses. An `Error` that it throws counts as bad usage.
inline CLI::Option* add_parsed_option(CLI::App& command, const std::string& flag,
                                      const std::string& help,
                                      std::function<void(const std::string&)> store) {
  const auto store_each = [flag, store = std::move(store)](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) store(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
    return true;
  };
  return command.add_option(flag, store_each, help);
}

/// Likewise, for values that come with commas between them or by repeating the option.
inline CLI::Option* add_list_option(CLI::App& command, const std::string& flag,
                                    const std::string& help,
                                    std::function<void(const std::string&)> store) {
  return add_parsed_option(command, flag, help, std::move(store))
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

}  // namespace lanewise::cli
