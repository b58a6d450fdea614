#include <lanewise/ops/matmul.h>

#include "ops/declare.h"
#include "ops/elementwise/expression.h"
#include "ops/gemm/launch.h"

namespace lanewise::ops {
namespace {

/// A factor of rank 1 has no batch axes, and leaves no axis of its own in the result.
Types infer_matmul(const Call& call) {
  const TensorType a = call.type("a");
  const TensorType b = call.type("b");
  const auto batch_of = [](const TensorType& factor) {
    return schema::Shape(factor.shape.begin(), factor.shape.end() - std::min(factor.rank(), 2));
  };
  TensorType result{a.dtype, schema::broadcast(batch_of(a), batch_of(b))};
  if (a.rank() > 1) result.shape.push_back(a.extent(-2));
  if (b.rank() > 1)
    result.shape.push_back(b.extent(-1) / (call.get<Epilogue>("epilogue").halves() ? 2 : 1));
  return {result};
}

}  // namespace

Family matmul_family() {
  using O = MatmulOptions;
  const Schema op{
      .name = "matmul",
      .summary = "epilogue(activation(a @ b + bias) + residual, operands), as one GEMM.",
      .details =
          "The product follows NumPy's rules, and accumulates in f32. A transposed view is "
          "not copied. `out` may hold f32, f16 or bf16.",
      .parameters =
          {input("a", "[..., M, K], of f32, f16 or bf16."),
           input("b", "[..., K, N], of the same dtype."),
           option("bias", &O::bias, "Is added to the product, to which it broadcasts."),
           option("activation", &O::activation, "Is applied after the bias.")
               .among(activation_names),
           option("residual", &O::residual, "Is added next. It may be `out` itself."),
           option("epilogue", &O::epilogue,
                  "A function of your own, which is applied last. As text, it calls the result so "
                  "far a, and the operands b, c and so on."),
           option("operands", &O::operands, "More inputs of the epilogue, which broadcast."),
           option("allow_tf32", &O::allow_tf32, "Lets tensor cores multiply f32 as TF32.")},
      .infer = infer_matmul,
      .record = [](const Call& call) {
        return call.one_result([&](const auto&... out) {
          return matmul(call.commands(), call.tensor("a"), call.tensor("b"), out...,
                        call.options<MatmulOptions>());
        });
      }};
  return {"Matrix products", {op}, {gemm::register_kernels}};
}

}  // namespace lanewise::ops
