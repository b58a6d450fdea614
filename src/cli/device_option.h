#pragma once

#include <string>

#include <CLI/CLI.hpp>

#include <lanewise/runtime/device.h>

namespace lanewise::cli {

/// Adds --device, which stores into `name`.
void add_device_option(CLI::App& command, std::string& name);

/// The device that --device named, or the default one if it was not given. If the default is the
/// CPU because the GPU failed its self-test, standard error says so.
Device open_device(const std::string& name);

}  // namespace lanewise::cli
