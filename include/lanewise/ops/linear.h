#pragma once

#include <limits>
#include <optional>

#include <lanewise/ops/matmul.h>
#include <lanewise/ops/weights.h>

// Activations times the transpose of quantized weights. Activations, results and the tensors of the
// options hold f32, f16 or bf16, and sums are kept in f32. A call rounds at most one of its
// factors:
//
// - If the format's levels are whole numbers, a CPU, and a GPU with few rows, rounds each 32
//   activations to integers from -127 to 127 times their largest magnitude / 127. So each moves by
//   at most 1 / 254 of that magnitude. Few are up to 32 on an NVIDIA GPU, and 4 on an Apple GPU.
// - Otherwise a GPU may round the weights to the activations' dtype, as `dequantize` does.

namespace [[gnu::visibility("default")]] lanewise {

/// With g = min(gate, limit): g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + offset). gpt-oss
/// has {7, 1.702, 1}.
struct Swiglu {
  float limit = std::numeric_limits<float>::infinity();
  float alpha = 1;
  float offset = 0;
};

/// The result is `activation(swiglu(x w^T + bias)) + residual`, computed in f32.
struct LinearOptions {
  Tensor bias;  ///< An element for each row of the weights.
  /// Takes the weights' even rows as gates and the odd ones as ups, which halves the result's
  /// width.
  std::optional<Swiglu> swiglu;
  Activation activation = Activation::none;
  Tensor residual;  ///< It broadcasts to the result, and may be the very tensor that is written.
  bool exact_activations = false;  ///< Forbids rounding them to integers.
};

/// `x` is [..., K] and the weights are [N, K]. The result is [..., N], of the dtype of x.
Tensor linear(Commands& commands, const Tensor& x, const PackedWeights& weights,
              const LinearOptions& options = {});
/// `out` may be of any of the three dtypes.
void linear(Commands& commands, const Tensor& x, const PackedWeights& weights, const Tensor& out,
            const LinearOptions& options = {});

}  // namespace lanewise
