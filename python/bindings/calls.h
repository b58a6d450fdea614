#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "bindings/arguments.h"
#include "bindings/definitions.h"

namespace lanewise::python {

/// `given` as a kernel's arguments. `is_left_out` is empty, or has a flag for each.
std::vector<Argument> kernel_arguments(std::string_view kernel, CallArguments& given,
                                       const std::vector<bool>& is_left_out);

/// Runs the launch that `record` records without the GIL, and then reports the arrays as written
/// that are outputs of the kernel that it returns.
void run_launch(CallArguments& given, const std::function<const PythonKernel&(Commands&)>& record);

}  // namespace lanewise::python
