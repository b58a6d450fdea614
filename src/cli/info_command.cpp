#include <map>
#include <memory>
#include <string>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/formats/weight_file.h>

#include "cli/commands.h"
#include "cli/table.h"
#include "suite/bench/units.h"

namespace lanewise::cli {
namespace {

using Json = nlohmann::ordered_json;

struct MetadataToJson {
  Json operator()(const auto& value) const { return value; }

  Json operator()(const Scalar& number) const {
    if (number.is_float()) return number.to_double();
    if (const std::optional<uint64_t> bits = number.bits_as(u64)) return *bits;
    return static_cast<int64_t>(number.bits_as(i64).value());
  }

  Json operator()(const HostArray& list) const {
    Json items = Json::array();
    for (int64_t i = 0; i < list.shape().product(); ++i) {
      const Scalar number = list.element(i);
      items.push_back(list.dtype() == boolean ? Json(number.to_double() != 0) : (*this)(number));
    }
    return items;
  }
};

/// On one line, and without the characters that would steer a terminal.
std::string brief(const Json& value, size_t longest) {
  std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  if (text.size() <= longest) return text;
  text.resize(longest);
  return text + (value.is_array() ? fmt::format("... ({} items)", value.size()) : "...");
}

std::string brief_name(const std::string& name) {
  const std::string quoted = brief(name, SIZE_MAX);
  return quoted.substr(1, quoted.size() - 2);
}

struct Totals {
  int64_t tensors = 0;
  int64_t elements = 0;
  int64_t bytes = 0;

  void add(const StoredTensor& tensor) {
    ++tensors;
    elements += tensor.shape.product();
    bytes += tensor.bytes;
  }

  std::vector<std::string> cells(const std::string& type) const {
    return {type, std::to_string(tensors), std::to_string(elements), suite::size_text(bytes)};
  }
};

void print_info_json(const WeightFile& file) {
  Json info{{"format", file.format()},
            {"files", Json::array()},
            {"metadata", Json::object()},
            {"tensors", Json::array()}};
  for (const std::filesystem::path& path : file.paths()) info["files"].push_back(path.string());
  for (const auto& [key, value] : file.metadata()) {
    info["metadata"][key] = std::visit(MetadataToJson(), value);
  }
  for (const StoredTensor& tensor : file.tensors()) {
    info["tensors"].push_back({{"name", tensor.name},
                               {"type", tensor.type},
                               {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                               {"bytes", tensor.bytes}});
  }
  fmt::print("{}\n", info.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_info_tables(const WeightFile& file) {
  constexpr size_t longest_value = 60;
  Table keys({{"key"}, {"value"}});
  for (const auto& [key, value] : file.metadata()) {
    keys.add_row({brief_name(key), brief(std::visit(MetadataToJson(), value), longest_value)});
  }
  if (!file.metadata().empty()) fmt::print("{}\n", keys.to_string());

  Table tensors({{"tensor"}, {"type"}, {"shape"}, {"size", Align::right}});
  std::map<std::string, Totals> by_type;
  Totals all;
  for (const StoredTensor& tensor : file.tensors()) {
    tensors.add_row({brief_name(tensor.name), tensor.type, tensor.shape.to_string(),
                     suite::size_text(tensor.bytes)});
    by_type[tensor.type].add(tensor);
    all.add(tensor);
  }
  Table types(
      {{"type"}, {"tensors", Align::right}, {"elements", Align::right}, {"size", Align::right}});
  for (const auto& [type, totals] : by_type) types.add_row(totals.cells(type));
  types.add_row(all.cells("all"));
  fmt::print("{}\n{}\n{} in {} file{}\n", tensors.to_string(), types.to_string(), file.format(),
             file.paths().size(), file.paths().size() == 1 ? "" : "s");
}

}  // namespace

void add_info_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("info", "List what a file of weights holds");
  const auto path = std::make_shared<std::string>();
  command
      .add_option("FILE", *path, "A safetensors file or its index, a GGUF file, or their folder")
      ->required();
  const CLI::Option* json = command.add_flag("--json")->description("Print JSON");
  command.callback([path, json] {
    (json->count() > 0 ? print_info_json : print_info_tables)(WeightFile(*path));
  });
}

}  // namespace lanewise::cli
