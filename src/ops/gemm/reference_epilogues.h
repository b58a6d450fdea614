#pragma once

#include <lanewise/ops/epilogue.h>

#include "suite/harness/tolerance.h"

// Reference epilogue steps. Each gives the exact value, and a bound on the error of computing it in
// f32.

namespace lanewise::suite {

Estimate rounded(const Estimate& exact);
Estimate plus(const Estimate& x, double addend);
Estimate activated(const Estimate& before, Activation activation);
Estimate gated(const Estimate& gate, const Estimate& up, float limit, float alpha, float offset);

}  // namespace lanewise::suite
