#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/base/error.h>
#include <lanewise/runtime/device.h>

#include "base/table.h"
#include "cli/commands.h"

namespace lanewise::cli {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const DeviceStatus& status, const std::string& default_name) {
  Json json{{"name", status.name},
            {"available", status.available},
            {"default", status.name == default_name},
            {"detail", status.detail}};
  if (!status.available) return json;

  const Device device = Device::open(status.name);
  const Target& target = device.target();
  json["target"] = target.name;
  json["memory_bytes"] = device.memory_stats().total;
  json["processors"] = target.processors;
  json["max_threads"] = target.max_threads;
  json["max_shared_bytes"] = target.max_shared_bytes;
  return json;
}

void print_json(const std::string& default_name) {
  Json devices = Json::array();
  for (const DeviceStatus& status : list_devices()) {
    devices.push_back(to_json(status, default_name));
  }
  fmt::print("{}\n", devices.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_table(const std::string& default_name) {
  Table table({{"device"}, {"status"}, {"detail"}});
  for (const DeviceStatus& status : list_devices()) {
    const char* presence = status.available ? "available" : "absent";
    table.add_row({status.name, status.name == default_name ? "default" : presence, status.detail});
  }
  fmt::print("{}", table.to_string());
}

/// Prints the list even if the default device fails to open, which is when it helps most, and then
/// rethrows.
void show_devices(void (*print)(const std::string& default_name)) {
  std::optional<Device> chosen;
  try {
    chosen = Device::open_default();
  } catch (const Error&) {
    print("");
    throw;
  }
  print(chosen->name());
}

}  // namespace

void add_device_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("device", "List the devices, and why any is absent");
  const CLI::Option* json = command.add_flag("--json")->description("Print JSON");
  command.callback([json] { show_devices(json->count() > 0 ? print_json : print_table); });
}

}  // namespace lanewise::cli
