#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <lanewise/formats/npy.h>

#include "cli/commands.h"
#include "cli/device_option.h"
#include "cli/operations/operation.h"
#include "cli/parsed_option.h"
#include "cli/preview.h"
#include "cli/progress.h"
#include "formats/npy_header.h"
#include "formats/output_file.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

/// An op, and what the command line says about it.
struct Request {
  Operation operation;
  Settings settings;
  std::vector<fs::path> inputs;
  std::map<size_t, fs::path> outputs;  ///< By the result's position.
};

void check_outputs(const Request& request) {
  std::set<fs::path> files;
  for (const auto& [result, path] : request.outputs) {
    OutputFile::check_writable(path);
    std::error_code unresolved;  // As for a pipe, which can take both results in turn.
    const fs::path file = fs::weakly_canonical(fs::absolute(path), unresolved);
    if (!unresolved && !fs::is_other(file) && !files.insert(file).second) {
      throw CLI::ValidationError(path.string() + " is named for both results; give each its own");
    }
  }
}

/// Writes all the files before it replaces any.
void save(const Request& request, const Tensors& results, Progress& progress) {
  std::deque<OutputFile> files;
  for (const auto& [result, path] : request.outputs) {
    progress.show("writing " + path.string());
    const Tensor& tensor = results.at(result);
    const Mapping<const std::byte> elements = tensor.read<std::byte>();
    OutputFile& file = files.emplace_back(path);
    file.write(npy_preamble(tensor.dtype(), tensor.shape()));
    file.write(elements.span());
  }
  for (OutputFile& file : files) file.close();
  for (OutputFile& file : files) file.commit();
}

void run(const Request& request, const std::string& device_name) {
  check_outputs(request);
  Progress progress;
  progress.show("opening the device");
  const Device device = open_device(device_name);

  Tensors inputs;
  for (const fs::path& path : request.inputs) {
    progress.show("reading " + path.string());
    inputs.push_back(read_npy(path).to(device));
  }

  progress.show(fmt::format("running {} on {}", request.operation.name, device.name()));
  Commands commands(device);
  const Tensors results = request.operation.record(commands, inputs, request.settings);
  commands.submit().wait();
  if (!request.outputs.empty()) return save(request, results, progress);

  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    text += preview(request.operation.results[i], results[i]);
  }
  progress.clear();
  fmt::print("{}", text);
}

void add_files(CLI::App& command, Request& request) {
  for (const std::string& input : request.operation.inputs) {
    add_parsed_option(command, input, "A .npy file, or - for standard input",
                      [&request](const std::string& path) {
                        request.inputs.emplace_back(path == "-" ? "/dev/stdin" : path);
                      })
        ->type_name("FILE")
        ->required();
  }
  for (size_t i = 0; i < request.operation.results.size(); ++i) {
    const std::string& result = request.operation.results[i];
    add_parsed_option(command, i == 0 ? "-o,--output" : "--" + result + "-out",
                      "Save the " + result + " as .npy, and print nothing",
                      [&request, i](const std::string& path) {
                        request.outputs[i] = path == "-" ? "/dev/stdout" : path;
                        request.settings.saves_second_result |= i == 1;
                      })
        ->type_name("FILE");
  }
}

void add_option(CLI::App& command, const OperationOption& option, Settings& settings) {
  if (option.value.empty()) {
    command.add_flag_callback(option.flag, [&] { option.store(settings, {}); }, option.help);
    return;
  }
  add_parsed_option(command, option.flag, option.help,
                    [&](const std::string& text) { option.store(settings, text); })
      ->type_name(option.value)
      ->required(option.is_required);
}

}  // namespace

void add_run_command(CLI::App& app) {
  CLI::App& parent = *app.add_subcommand("run", "Run an op on .npy files");
  const auto device_name = std::make_shared<std::string>();
  add_device_option(parent, *device_name);

  for (Operation& operation : operations()) {
    CLI::App& command = *parent.add_subcommand(operation.name, operation.summary)->group("Ops");
    const auto request = std::make_shared<Request>(Request{.operation = std::move(operation)});
    for (const OperationOption& option : request->operation.options) {
      add_option(command, option, request->settings);
    }
    add_files(command, *request);
    add_device_option(command, *device_name);
    command.callback([request, device_name] { run(*request, *device_name); });
  }
  parent.require_subcommand(1);
}

}  // namespace lanewise::cli
