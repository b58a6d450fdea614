// Reduces the layouts of a GEMM's tensors to the few that its kernels are written for.

#include <algorithm>
#include <span>
#include <utility>

#include "ops/axes.h"
#include "ops/gemm/plan.h"

namespace lanewise::ops::gemm {
namespace {

Tensor transposed(const Tensor& matrices) { return move_axis(matrices, matrices.rank() - 2, -1); }

/// The tensors that have the result's rows: `out` and the operands.
std::vector<Tensor*> like_out(Args& args) {
  std::vector<Tensor*> all;
  all.reserve(args.step_arguments.size() + 3);
  all.push_back(&args.out);
  for (StepArgument& argument : args.step_arguments) {
    if (argument.role < Role::matrix_operand) all.push_back(&argument.tensor);
  }
  return all;
}

/// Turns one b [N, K] for all rows into a batched product, and each matrix operand into an operand.
void broadcast_weights(Args& args, Tensor& b) {
  std::vector<Tensor*> with_rows = like_out(args);
  with_rows.push_back(&args.a);
  collapse(with_rows, 1);
  if (args.a.rank() == 2) {
    for (Tensor* rows : with_rows) *rows = with_unit_axis(*rows, -3);
  }
  Dims shape = args.a.shape();
  for (StepArgument& argument : args.step_arguments) {
    if (argument.role != Role::matrix_operand) continue;
    shape.back() = argument.tensor.extent(1);
    argument.tensor = argument.tensor.broadcast_to(shape);
    argument.role = Role::operand;
  }
  std::ranges::copy(b.shape(), shape.end() - 2);
  b = b.broadcast_to(shape);
}

/// Folds the last batch axis into M if b is broadcast along it and the strides allow it: [B, M, K]
/// becomes [1, B * M, K].
void stack_rows(std::span<Tensor* const> with_rows, Tensor& b) {
  const int64_t rows = with_rows[0]->extent(-2);
  const auto stacks = [&](const Tensor* t) {
    return rows == 1 || t->stride(-3) == rows * t->stride(-2);
  };
  if (b.stride(-3) != 0 || !std::ranges::all_of(with_rows, stacks)) return;
  const int axis = b.rank() - 3;
  b = b.slice(axis, 0, 1);
  for (Tensor* tensor : with_rows) {
    Dims shape = tensor->shape();
    Dims strides = tensor->strides();
    shape[axis + 1] *= std::exchange(shape[axis], 1);
    if (rows == 1) strides[axis + 1] = strides[axis];
    *tensor = tensor->strided(shape, strides);
  }
}

/// The kernels store along rows, and the GEMV wants M to be the small extent. Where that suits them
/// better, they compute C^T = B^T A^T.
bool prefers_transpose(const Args& args) {
  constexpr int64_t few = 8;
  if (args.norm_weight.defined() || !std::ranges::all_of(args.steps, &Step::is_elementwise))
    return false;
  const int64_t m = args.out.extent(-2);
  const int64_t n = args.out.extent(-1);
  return std::min(m, n) <= few ? n < m : args.out.stride(-2) == 1 && args.out.stride(-1) != 1;
}

}  // namespace

void simplify_layout(Args& args, bool may_transpose) {
  Tensor* b = std::get_if<Tensor>(&args.b);
  if (b == nullptr) {
    collapse({&args.a}, 1);
    return collapse(like_out(args), 1);
  }
  if (b->rank() == 2) broadcast_weights(args, *b);
  std::vector<Tensor*> all = like_out(args);
  all.insert(all.end(), {&args.a, b});
  collapse(all, 2);
  stack_rows(std::span(all).first(all.size() - 1), *b);
  if (!may_transpose || !prefers_transpose(args)) return;
  std::swap(args.a, *b);
  for (Tensor* tensor : like_out(args)) *tensor = transposed(*tensor);
}

MatrixSpec prepare_matrix(Tensor& matrix) {
  for (int axis = 0; axis < matrix.rank() - 2; ++axis) {
    if (matrix.stride(axis) == 0) matrix = matrix.slice(axis, 0, 1);
  }
  const bool transposes =
      !has_unit_stride(matrix) && matrix.stride(-2) == 1 && matrix.extent(-2) > 1;
  if (transposes) matrix = transposed(matrix);
  return {ViewForm::of(matrix), matrix.rank(), transposes};
}

}  // namespace lanewise::ops::gemm
