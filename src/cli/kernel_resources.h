#pragma once

#include <string>

#include <lanewise/codegen/inspect.h>

// The parts of `lanewise inspect --stats` that come from compiling the kernel.

namespace lanewise::cli {

/// Lines with the registers, spills and occupancy on a CUDA target, for which it needs NVRTC but no
/// GPU. Empty for other targets.
std::string describe_resources(const KernelDef& kernel, const KernelInfo& info,
                               const Target& target);

/// A table of the time that the trace, each pass and the emitter take.
std::string describe_pass_times(const KernelDef& kernel, const Target& target);

}  // namespace lanewise::cli
