#pragma once

#include <vector>

#include <lanewise/ops/epilogue.h>
#include <lanewise/runtime/commands.h>

// Matrix multiplication (GEMM and GEMV) of f32, f16 or bf16, with NumPy's rules: the last two axes
// are multiplied, the others broadcast, and a tensor of rank 1 is a row on the left and a column on
// the right. To transpose an operand, pass a permuted view; nothing is copied. Accumulation is in
// f32, and the result is rounded once.

namespace [[gnu::visibility("default")]] lanewise {

/// The result is `epilogue(activation(a b + bias) + residual, operands)`, computed in f32. The
/// tensors here are optional, hold f32, f16 or bf16, and broadcast to the product's shape. The
/// operands broadcast to the epilogue's result, which may be half as wide.
struct MatmulOptions {
  Tensor bias;
  Activation activation = Activation::none;
  Tensor residual;  ///< May be `out` itself, to add in place.
  Epilogue epilogue;
  std::vector<Tensor> operands;
  /// Lets tensor cores, where there are any, round f32 inputs to TF32 (10 bits of mantissa).
  bool allow_tf32 = false;
};

/// `a` is [..., M, K] and `b` is [..., K, N], of one dtype, which the result [..., M, N] has too.
Tensor matmul(Commands& commands, const Tensor& a, const Tensor& b,
              const MatmulOptions& options = {});

/// `out` may be f32, f16 or bf16, or whatever an epilogue that stores wants.
void matmul(Commands& commands, const Tensor& a, const Tensor& b, const Tensor& out,
            const MatmulOptions& options = {});

}  // namespace lanewise
