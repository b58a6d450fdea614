#pragma once

#include <optional>
#include <span>
#include <string>

#include <lanewise/runtime/commands.h>
#include <lanewise/runtime/host_array.h>

namespace lanewise::autotune {

/// The tolerance that suits the least precise float dtype among the tensors. A kernel with bf16
/// inputs may round its intermediate values to bf16, whatever its output's dtype.
double default_tolerance(std::span<const Argument> arguments);

/// Says how two results differ, as in "3 of 100 elements differ, and the first, at [0, 7], is 1.5
/// against 2". Empty if they agree.
///
/// Integers must be equal. Floats agree if |a - b| <= tolerance * (|a| + m), where m is the median
/// of the magnitudes in `a` that are neither zero nor infinite. That term allows for sums that
/// cancel. NaN agrees with NaN.
std::optional<std::string> disagreement(const HostArray& a, const HostArray& b, double tolerance);

}  // namespace lanewise::autotune
