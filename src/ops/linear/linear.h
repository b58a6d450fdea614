#pragma once

#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include <lanewise/ops/argmax.h>
#include <lanewise/ops/epilogue.h>
#include <lanewise/ops/weights.h>

// A linear layer, x w^T, with dense or quantized weights and a fused norm, bias, activation and
// residual. Activations, results and the tensors of the options hold f32, f16 or bf16, and
// accumulation is in f32. With packed weights, a call rounds either the activations or the weights,
// but never both:
//
// - If the format's levels are integers, a CPU, and a GPU with few rows, quantizes the activations
//   to int8. Each 32 share the scale max|x| / 127, so each moves by at most max|x| / 254. "Few" is
//   up to 24 or 32 rows on an NVIDIA GPU, and up to 4 on an Apple GPU.
// - Otherwise a GPU may round the weights to the activations' dtype, as `dequantize` does.
//
// On a CPU, a row's result has the same bits for any number of rows and of threads (batch
// invariance). On a GPU, the number of rows chooses the kernel, and so can change the bits. The
// tuning key "reproducible" gives a GPU batch invariance too. It then never quantizes x.

namespace [[gnu::visibility("default")]] lanewise {

/// A weight matrix [N, K]. A dense tensor must have the dtype of the activations.
using Weights = std::variant<Tensor, PackedWeights>;

/// An `rms_norm` that is fused into another op. An undefined weight means no norm. The normalized
/// values may be rounded to the dtype of the input.
struct RmsNorm {
  Tensor weight;  ///< As long as the normalized axis.
  float eps = 1e-6f;
};

/// SwiGLU. With g = min(gate, limit), it is g * sigmoid(alpha * g) * (clamp(up, -limit, limit) +
/// offset). The defaults give silu(gate) * up, and gpt-oss has {7, 1.702, 1}.
struct Swiglu {
  float limit = std::numeric_limits<float>::infinity();
  float alpha = 1;
  float offset = 0;
};

/// The result is `epilogue(activation(swiglu(norm(x) w^T + bias)) + residual, operands)`, computed
/// in f32.
struct LinearOptions {
  RmsNorm norm;
  Tensor bias;  ///< [N]
  /// Takes the even weight rows as gates and the odd ones as ups, so the result has N / 2 columns.
  std::optional<Swiglu> swiglu;
  Activation activation = Activation::none;
  Tensor residual;  ///< Broadcasts to the result. May be `out` itself, to add in place.
  bool exact_activations = false;  ///< Forbids quantizing the activations to int8.
  Epilogue epilogue;               ///< With `swiglu`, it must be elementwise.
  std::vector<Tensor> operands;    ///< They broadcast to the epilogue's result.
};

/// `x` is [..., K] and the weights are [N, K]. The result is [..., N], of the dtype of x.
Tensor linear(Commands& commands, const Tensor& x, const Weights& weights,
              const LinearOptions& options = {});
/// `out` may be f32, f16 or bf16, or whatever an epilogue that stores wants.
void linear(Commands& commands, const Tensor& x, const Weights& weights, const Tensor& out,
            const LinearOptions& options = {});

/// The `argmax` along the last axis of `linear`'s f32 result, as i64. A GPU can fuse
/// it into the product, and so never stores the logits.
Tensor linear_argmax(Commands& commands, const Tensor& x, const Weights& weights,
                     const LinearOptions& options = {});
/// `out` may also be u32 or i32, if the indices fit.
void linear_argmax(Commands& commands, const Tensor& x, const Weights& weights, const Tensor& out,
                   const LinearOptions& options = {});
/// Also writes each row's maximum to `out.values` as f32, if that is defined. The maximum is NaN if
/// any element is, and a zero may lose its sign.
void linear_argmax(Commands& commands, const Tensor& x, const Weights& weights,
                   const ArgmaxResult& out, const LinearOptions& options = {});

}  // namespace lanewise
