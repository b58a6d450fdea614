#pragma once

#include "backends/check/state.h"

namespace lanewise::check {

/// Executes an op that needs nothing but the thread's own registers and ids.
void compute(const Step& step);

/// Copies a value, and its taints, in the step's lanes.
void assign(const Step& step, const Register& to, const Register& from);

}  // namespace lanewise::check
