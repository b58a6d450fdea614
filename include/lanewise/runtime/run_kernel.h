#pragma once

#include <map>
#include <string>

#include <lanewise/runtime/commands.h>
#include <lanewise/runtime/host_array.h>

namespace [[gnu::visibility("default")]] lanewise {

/// The arguments of `run_kernel`, by parameter name.
struct HostArguments {
  std::map<std::string, HostArray> inputs;  ///< For `in` and `inout` views.
  std::map<std::string, Dims> outputs;      ///< The shape of each `out` view. It starts as zeros.
  std::map<std::string, Scalar> scalars;
};

/// Uploads the inputs, launches the kernel, waits, and returns its `out` and `inout` views by name.
/// Throws as `Commands::launch` does.
std::map<std::string, HostArray> run_kernel(const Device& device, const KernelDef& kernel,
                                            const LaunchShape& shape,
                                            const HostArguments& arguments);

}  // namespace lanewise
