#pragma once

#include <string>

#include <CLI/CLI.hpp>

#include <lanewise/runtime/device.h>

namespace lanewise::cli {

/// Adds --device, which stores into `name`.
inline void add_device_option(CLI::App& command, std::string& name) {
  command
      .add_option(
          "-d,--device", name,
          "cpu, cuda[:N] or check[:TARGET] (default: LANEWISE_DEVICE, or else the fastest present)")
      ->type_name("NAME");
}

/// The device that --device named, or the default one if it was not given.
inline Device open_device(const std::string& name) {
  return name.empty() ? Device::open_default() : Device::open(name);
}

}  // namespace lanewise::cli
