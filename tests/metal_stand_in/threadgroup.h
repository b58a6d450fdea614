#pragma once

#include <optional>
#include <string>

#include "metal_stand_in/compiler.h"

namespace lanewise::stand_in {

/// Runs one threadgroup, each thread on a fiber, and gives the rule that it broke, if any. A SIMD
/// group runs as far as it can before the next starts, and a thread as far as it can before its
/// neighbour does, so a missing barrier shows. One host thread at a time may call this.
std::optional<std::string> run_threadgroup(const Kernel& kernel, const Invocation& group,
                                           bool backwards);

}  // namespace lanewise::stand_in
