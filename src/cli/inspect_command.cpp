#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <lanewise/codegen/inspect.h>
#include <lanewise/ops/library.h>
#include <lanewise/runtime/device.h>

#include "base/environment.h"
#include "base/fail.h"
#include "base/join.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/parsed_option.h"
#include "codegen/source.h"
#include "ir/passes/passes.h"

namespace lanewise::cli {
namespace {

struct InspectOptions {
  std::optional<Registry::Entry> kernel;
  std::optional<DType> dtype;
  std::optional<Target> target;
  std::optional<std::string> pass;
  bool ir = false;
  bool stats = false;
};

std::string list_kernels() {
  const Registry registry = library_kernels();
  Table table({{"kernel"}, {"dtypes"}, {"summary"}});
  for (const Registry::Entry& entry : registry.entries()) {
    const bool takes_all = entry.dtypes.size() == all_dtypes.size();
    table.add_row(
        {entry.name, takes_all ? "all" : join(entry.dtypes, " ", name_of), entry.summary});
  }
  return table.to_string();
}

/// The kernel of that name, or else the first of its variants: "argmax" has "argmax_rows".
Registry::Entry choose_kernel(const std::string& name) {
  const Registry registry = library_kernels();
  std::vector<std::string> variants;
  for (const Registry::Entry& entry : registry.entries()) {
    if (entry.name == name) return entry;
    if (entry.name.starts_with(name + "_")) variants.push_back(entry.name);
  }
  if (variants.size() > 1) {
    remark("lanewise: showing the first of {}", join(variants, ", "));
  }
  return registry.entry(variants.empty() ? name : variants.front());
}

/// Inspecting needs no device, so the lack of one is an error only if one was asked for.
Target default_target() {
  try {
    return Device::open_default().target();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable || environment("LANEWISE_DEVICE")) throw;
    return Target::named("cpu");
  }
}

std::string describe_parameters(const KernelInfo& info) {
  Table table({{"parameter"}, {"kind"}, {"dtype"}, {"rank"}, {"layout"}, {"alignment"}});
  for (const ParameterInfo& parameter : info.parameters) {
    const bool is_view = parameter.kind != "scalar";
    table.add_row({parameter.name, parameter.kind, std::string(name_of(parameter.dtype)),
                   is_view ? std::to_string(parameter.rank) : "", is_view ? parameter.layout : "",
                   is_view ? std::to_string(parameter.alignment) : ""});
  }
  return table.to_string();
}

std::string describe_op_counts(const KernelInfo& info) {
  Table table({{"op"}, {"count", Align::right}});
  int total = 0;
  for (const auto& [op, count] : info.op_counts) {
    table.add_row({op, std::to_string(count)});
    total += count;
  }
  table.add_row({"total", std::to_string(total)});
  return table.to_string();
}

/// The time that the trace, each pass and the emitter take.
std::string describe_pass_times(const KernelDef& kernel, const Target& target) {
  Table table({{"step"}, {"time (ms)", Align::right}});
  const auto timed = [&](std::string_view name, const auto& step) {
    const auto start = std::chrono::steady_clock::now();
    auto result = step();
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;
    table.add_row({std::string(name), fmt::format("{:.2f}", taken.count())});
    return result;
  };
  ir::Function function = timed("trace", [&] { return kernel.body()->trace(target); });
  function = timed("verify", [&] { return ir::prepare(function, target); });
  for (const ir::Pass& pass : ir::lowering_passes(target))
    function = timed(pass.name, [&] { return pass.run(function, target); });
  timed("emit", [&] { return codegen::emit(function, target); });
  return table.to_string();
}

std::string describe(const KernelDef& kernel, const Target& target) {
  const KernelInfo info = kernel_info(kernel, target);
  std::string text = fmt::format("{} on {}\n", info.entry, target.name);
  text += info.threads ? fmt::format("threads: {}\n", *info.threads)
                       : fmt::format("threads: chosen at launch, up to {}\n", info.max_threads);
  if (!info.launch.empty()) text += fmt::format("launch: {}\n", info.launch);
  text += fmt::format("shared memory: {} bytes{}\n", info.shared_bytes,
                      info.has_dynamic_shared ? ", and what the launch adds" : "");
  text += fmt::format("private memory: {} bytes a thread\n", info.private_bytes);
  text += kernel_resources(kernel, target);
  text += fmt::format("index type: {}\n", info.index_type);
  text += fmt::format("passes: {}\n", join(pass_names(target), ", "));
  for (const RequirementInfo& requirement : info.requirements) {
    text += fmt::format("requires: {} ({})\n", requirement.condition, requirement.message);
  }
  return text + "\n" + describe_parameters(info) + "\n" + describe_pass_times(kernel, target) +
         "\n" + describe_op_counts(info);
}

std::string inspect(const InspectOptions& options) {
  if (!options.kernel) return list_kernels();
  const Target target = options.target ? *options.target : default_target();
  const DType dtype = options.dtype.value_or(options.kernel->dtypes.front());
  const KernelDef kernel = library_kernels().find(options.kernel->name, dtype, target);
  if (options.ir) return kernel_ir(kernel, target);
  if (options.pass) return kernel_ir_after(kernel, target, *options.pass);
  if (options.stats) return describe(kernel, target);
  return kernel_source(kernel, target);
}

}  // namespace

void add_inspect_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("inspect", "Show a kernel's source, IR or statistics");
  const auto options = std::make_shared<InspectOptions>();

  CLI::Option* kernel = add_parsed_option(
      command, "kernel", "A library kernel; without one, all are listed",
      [options](const std::string& name) { options->kernel = choose_kernel(name); });
  add_parsed_option(command, "--dtype", "Default: the kernel's usual one",
                    [options](const std::string& name) { options->dtype = parse_dtype(name); })
      ->type_name("TYPE");
  add_parsed_option(command, "--target",
                    join(Target::names(), ", ") + " (default: that of the default device)",
                    [options](const std::string& name) { options->target = Target::named(name); })
      ->type_name("NAME");

  CLI::Option* ir = command.add_flag("--ir", options->ir, "Show the IR as it was traced");
  CLI::Option* stats =
      command.add_flag("--stats", options->stats,
                       "Show the launch contract, registers, spills, occupancy and counts of ops");
  CLI::Option* pass =
      add_parsed_option(command, "--pass", "Show the IR after a pass; --stats lists them",
                        [options](const std::string& name) { options->pass = name; });
  ir->needs(kernel)->excludes(stats);
  stats->needs(kernel);
  pass->type_name("NAME")->needs(kernel)->excludes(ir, stats);

  command.callback([options] { fmt::print("{}", inspect(*options)); });
}

}  // namespace lanewise::cli
