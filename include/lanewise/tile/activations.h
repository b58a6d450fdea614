#pragma once

#include <lanewise/dsl/val.h>

// Functions of f32 for fused kernels, from the fast exponential. Each is within 1e-6 of the true
// value, or of its size if that is above 1.

namespace [[gnu::visibility("default")]] lanewise {

Val fast_tanh(const Val& x);
Val sigmoid(const Val& x);
Val relu(const Val& x);
Val silu(const Val& x);
Val gelu(const Val& x);
Val gelu_tanh(const Val& x);
/// With g = min(gate, limit): g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + offset).
Val limited_swiglu(const Val& gate, const Val& up, const Val& limit, const Val& alpha,
                   const Val& offset);
/// cap * tanh(x / cap), with the bound of `fast_tanh` times the cap.
Val softcap(const Val& x, const Operand& cap);

}  // namespace lanewise
