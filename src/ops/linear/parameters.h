#pragma once

#include "ops/declare.h"

// What the schemas of `linear`, `linear_argmax` and `expert_linear` share.

namespace lanewise::ops {

Parameters linear_parameters();
LinearOptions linear_options_of(const Call& call);
/// The width of the result: N, or N / 2 with SwiGLU or an epilogue that halves.
Extent linear_columns(const Call& call);

Parameter exact_activations();

}  // namespace lanewise::ops
