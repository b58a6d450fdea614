#include <map>
#include <memory>
#include <string>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <lanewise/base/error.h>
#include <lanewise/models/model.h>

#include "base/table.h"
#include "base/visit_number.h"
#include "cli/commands.h"
#include "cli/device_option.h"
#include "models/hub.h"
#include "suite/bench/units.h"

namespace lanewise::cli {
namespace {

using Json = nlohmann::ordered_json;

struct MetadataToJson {
  Json operator()(const auto& value) const { return value; }

  Json operator()(const Scalar& number) const {
    return visit_number(number, [](auto value) { return Json(value); });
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

/// Formats a value on one line, with control characters escaped, and truncates it after `longest`.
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

/// Says whether the model has a chat template, or why its tokenizer could not be loaded.
std::string chat_template_of(const ModelFiles& files) {
  try {
    return files.tokenizer().chat_template().empty() ? "none" : "yes";
  } catch (const Error& error) {
    return fmt::format("none, and no tokenizer: {}", error.what());
  }
}

/// Null for weights that are not meant as a model.
Json describe_model(const std::filesystem::path& path, const WeightFile& file,
                    const std::string& device) {
  std::error_code ignored;
  if (!file.metadata().contains("general.architecture") &&
      !std::filesystem::exists(file.paths()[0].parent_path() / "config.json", ignored))
    return nullptr;
  const ModelOptions options{.device = open_device(device)};
  try {
    const ModelFiles files(path);
    const ModelConfig& config = files.config();
    const MemoryNeed need = files.memory_need(options);
    return {{"architecture", config.architecture},
            {"parameters", files.parameters()},
            {"layers", config.layers.size()},
            {"width", config.width},
            {"heads", config.heads},
            {"key_heads", config.key_heads},
            {"head_size", config.head_size},
            {"experts", config.experts},
            {"vocabulary", config.vocabulary},
            {"trained_context", config.trained_context},
            {"chat_template", chat_template_of(files)},
            {"device", options.device.value().name()},
            {"context", files.context(options)},
            {"weight_bytes", need.weights},
            {"cache_bytes", need.cache},
            {"working_bytes", need.working}};
  } catch (const Error& error) {
    return {{"refused", error.what()}};
  }
}

void print_model(const Json& model) {
  Table table({{"model"}, {""}});
  for (const auto& entry : model.items()) {
    const Json& value = entry.value();
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    table.add_row({entry.key(), entry.key().ends_with("_bytes")
                                    ? fmt::format("{:.2f} GB", value.get<double>() * 1e-9)
                                    : text});
  }
  fmt::print("{}\n", table.to_string());
}

void print_info_json(const WeightFile& file, const Json& model) {
  Json info{{"format", file.format()},
            {"files", Json::array()},
            {"model", model},
            {"metadata", Json::object()},
            {"tensors", Json::array()}};
  for (const std::filesystem::path& path : file.paths()) info["files"].push_back(path.string());
  // Append directly, because `ordered_json` searches all its keys on each insertion.
  auto& metadata = info["metadata"].get_ref<Json::object_t&>();
  metadata.reserve(file.metadata().size());
  for (const auto& [key, value] : file.metadata())
    metadata.emplace_back(key, std::visit(MetadataToJson(), value));
  for (const StoredTensor& tensor : file.tensors()) {
    info["tensors"].push_back({{"name", tensor.name},
                               {"type", tensor.type},
                               {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                               {"bytes", tensor.bytes}});
  }
  fmt::print("{}\n", info.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_info_tables(const WeightFile& file, const Json& model) {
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
  fmt::print("{}\n{}\n", tensors.to_string(), types.to_string());
  if (!model.is_null()) print_model(model);
  fmt::print("{} in {} file{}\n", file.format(), file.paths().size(),
             file.paths().size() == 1 ? "" : "s");
}

}  // namespace

void add_info_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("info", "List what a model or a file of weights holds");
  const auto source = std::make_shared<std::string>();
  const auto device = std::make_shared<std::string>();
  command
      .add_option("FILE_OR_MODEL", *source,
                  "A safetensors file or its index, a GGUF file, their folder, or a hub name")
      ->required();
  const CLI::Option* json = command.add_flag("--json")->description("Print JSON");
  add_device_option(command, *device);
  command.callback([source, device, json] {
    const std::filesystem::path path = models::locate(*source, models::Wanted::model);
    const WeightFile file(path);
    (json->count() > 0 ? print_info_json : print_info_tables)(file,
                                                              describe_model(path, file, *device));
  });
}

}  // namespace lanewise::cli
