#pragma once

#include <span>
#include <string>

#include <lanewise/autotune/autotuner.h>

namespace lanewise::autotune {

/// Appends bytes that are equal for the arguments of one size class. They hold each tensor's dtype
/// and which of its strides are 0 or 1, and each extent and integer as a power of two.
void append_size_class(std::span<const Argument> arguments, const AutotuneOptions& options,
                       std::string& key);

/// Appends the numbers that a size class rounds and that a launch contract may look at.
void append_exact_sizes(std::span<const Argument> arguments, std::string& key);

}  // namespace lanewise::autotune
