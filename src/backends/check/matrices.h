#pragma once

#include "backends/check/state.h"

// The matrix ops of one subgroup, for which all of its lanes are there.

namespace lanewise::check {

/// Executes an `mma`.
void multiply(const Step& step);
void load_matrices(const Step& step);
void store_matrices(const Step& step);

}  // namespace lanewise::check
