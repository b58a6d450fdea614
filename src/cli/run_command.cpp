#include <deque>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/device_option.h"
#include "cli/op_arguments.h"
#include "cli/parsed_option.h"
#include "cli/preview.h"
#include "cli/profile_options.h"
#include "cli/progress.h"
#include "formats/npy_header.h"
#include "formats/output_file.h"
#include "ops/catalog.h"
#include "schema/command_line.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

/// A file for one of the op's results, or for an argument that it writes.
struct Destination {
  fs::path path;
  bool is_result = true;
  size_t position = 0;
};

/// One op's subcommand.
class OpCommand {
 public:
  OpCommand(const schema::Schema& op, CLI::App& command) : op_(op), arguments_(op, command) {
    for (size_t i = 0; i < op.results.size(); ++i) {
      const std::string help =
          fmt::format("Save the {} as .npy, and print nothing.{}", op.results[i],
                      op.gives_list ? " Give it once for each." : "");
      CLI::Option& option = add_destination(
          command, i == 0 ? "-o,--output" : schema::output_option_of(op.results[i]), help, true, i);
      if (op.gives_list) option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    for (size_t i = 0; i < op.parameters.size(); ++i) {
      const schema::Parameter& parameter = op.parameters[i];
      if (parameter.access == schema::Access::read || parameter.name == "out") continue;
      const std::string help = parameter.access == schema::Access::write
                                   ? std::string(parameter.help)
                                   : fmt::format("Save '{}' as the op leaves it.", parameter.name);
      add_destination(command, schema::spelling_of(op, i).output_option, help, false, i);
    }
    profile_.add_to(command);
  }

  void run(const std::string& device_name) {
    check_destinations();
    Progress progress;
    progress.show("opening the device");
    Commands commands(open_device(device_name));
    values_ = arguments_.load(commands, progress);
    progress.show(fmt::format("running {} on {}", op_.name, commands.device().name()));
    allocate_outputs(commands);
    schema::Call call(op_, values_);
    results_ = call.record(commands);
    if (op_.gives_list && !destinations_.empty() && destinations_.size() != results_.size()) {
      refuse("{} gives {} tensors, so it needs that many -o, but got {}", op_.name, results_.size(),
             destinations_.size());
    }
    profile_.around([&] {
      commands.submit().wait();
      progress.clear();
    });
    if (!destinations_.empty()) return save(progress);
    const std::string text = previews(call);
    progress.clear();
    fmt::print("{}", text);
  }

 private:
  CLI::Option& add_destination(CLI::App& command, const std::string& flag, const std::string& help,
                               bool is_result, size_t position) {
    const auto store = [=, this](const std::string& path) {
      destinations_.push_back({path == "-" ? "/dev/stdout" : path, is_result,
                               op_.gives_list ? destinations_.size() : position});
    };
    return *add_parsed_option(command, flag, help, store)->type_name("FILE");
  }

  void check_destinations() const {
    std::set<fs::path> files;
    for (const Destination& each : destinations_) {
      OutputFile::check_writable(each.path);
      std::error_code unresolved;  // A pipe does not resolve, and may take several results.
      const fs::path file = fs::weakly_canonical(fs::absolute(each.path), unresolved);
      if (!unresolved && !fs::is_other(file) && !files.insert(file).second) {
        throw CLI::ValidationError(each.path.string() +
                                   " is named for both results; give each its own");
      }
    }
  }

  /// Allocates the optional outputs that the user has asked to save.
  void allocate_outputs(Commands& commands) {
    for (const Destination& each : destinations_) {
      if (each.is_result) continue;
      const schema::Parameter& parameter = op_.parameters[each.position];
      if (parameter.access == schema::Access::write) {
        const schema::TensorType type = parameter.output_type(schema::Call(op_, values_));
        values_[each.position] = {commands.allocate(type.dtype, schema::dims_of(type.shape))};
      }
      schema::Given{op_.name, parameter.name, values_[each.position]}.held<Tensor>(
          "a file, so that it can be saved");
    }
  }

  const Tensor& argument(size_t position) const { return std::get<Tensor>(values_[position].held); }

  /// Writes all the files before it replaces any.
  void save(Progress& progress) const {
    std::deque<OutputFile> files;
    for (const auto& [path, is_result, position] : destinations_) {
      progress.show("writing " + path.string());
      const Tensor& tensor = is_result ? results_.at(position) : argument(position);
      const Mapping<const std::byte> elements = tensor.read<std::byte>();
      OutputFile& file = files.emplace_back(path);
      file.write(npy_preamble(tensor.dtype(), tensor.shape()));
      file.write(elements.span());
    }
    for (OutputFile& file : files) file.close();
    for (OutputFile& file : files) file.commit();
  }

  std::string previews(const schema::Call& call) const {
    std::string text;
    for (size_t i = 0; i < results_.size(); ++i) {
      text += preview(
          op_.gives_list ? fmt::format("{}[{}]", op_.results[0], i) : std::string(op_.results[i]),
          results_[i]);
    }
    for (size_t i = 0; i < values_.size(); ++i) {
      if (call.writes(i)) text += preview(op_.parameters[i].name, argument(i));
    }
    return text;
  }

  const schema::Schema& op_;
  OpArguments arguments_;
  ProfileOptions profile_;
  std::vector<Destination> destinations_;
  std::vector<schema::Value> values_;
  schema::Results results_;
};

void add_op(CLI::App& parent, const schema::Schema& op, std::string_view title,
            const std::shared_ptr<std::string>& device_name) {
  CLI::App& command = *parent.add_subcommand(std::string(op.name), std::string(op.summary));
  command.group(std::string(title));
  const auto runner = std::make_shared<OpCommand>(op, command);
  add_device_option(command, *device_name);
  command.callback([runner, device_name, &op] {
    try {
      runner->run(*device_name);
    } catch (const schema::SignatureError& error) {
      // Strip the op's name, which the usage error adds again.
      const std::string message = error.what();
      const std::string name = fmt::format("{}: ", op.name);
      throw CLI::ValidationError(message.starts_with(name) ? message.substr(name.size()) : message);
    }
  });
}

}  // namespace

void add_run_command(CLI::App& app) {
  CLI::App& parent = *app.add_subcommand("run", "Run an op on .npy files");
  const auto device_name = std::make_shared<std::string>();
  add_device_option(parent, *device_name);
  for (const schema::Family& family : ops::families()) {
    for (const schema::Schema& op : family.ops) add_op(parent, op, family.title, device_name);
  }
  parent.require_subcommand(1);
}

}  // namespace lanewise::cli
