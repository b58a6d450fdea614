#include <algorithm>
#include <optional>

#include <lanewise/ops/matmul.h>

#include "base/fail.h"
#include "ops/axes.h"
#include "ops/costs.h"
#include "ops/gemm/steps.h"

namespace lanewise {
namespace {

using ops::Checks;
namespace gemm = ops::gemm;

/// The batch, M, N and K of a call. An input of rank 1 has no M or N, and the result lacks that
/// axis.
struct Extents {
  Dims batch;
  std::optional<int64_t> rows;
  std::optional<int64_t> columns;
  int64_t k = 0;

  Dims result() const {
    Dims shape = batch;
    if (rows) shape.push_back(*rows);
    if (columns) shape.push_back(*columns);
    return shape;
  }

  /// The shape [batch..., height, width], with at least one batch axis.
  Dims matrices(int64_t height, int64_t width) const {
    Dims shape = batch.empty() ? Dims{1} : batch;
    shape.push_back(height);
    shape.push_back(width);
    return shape;
  }
};

Dims batch_of(const Tensor& a, const Tensor& b) {
  const auto extent = [](const Tensor& matrix, int axis) {
    return -axis <= matrix.rank() ? matrix.extent(axis) : 1;
  };
  Dims batch;
  for (int axis = -std::max(a.rank(), b.rank()); axis < -2; ++axis) {
    const int64_t left = extent(a, axis);
    const int64_t right = extent(b, axis);
    if (left != right && left != 1 && right != 1) {
      refuse(
          "matmul: 'a' has the shape {} and 'b' has {}, but their batch extents {} and {} must be "
          "equal, or one of them 1",
          a.shape(), b.shape(), left, right);
    }
    batch.push_back(left == 1 ? right : left);
  }
  return batch;
}

Extents check_matrices(const Checks& checks, const Tensor& a, const Tensor& b) {
  checks.float_input({"a", a});
  checks.input({"b", b}, a.dtype());
  if (a.rank() == 0 || b.rank() == 0) {
    refuse("matmul: '{}' has the shape [], but must have an axis", a.rank() == 0 ? "a" : "b");
  }
  const int64_t k = b.extent(b.rank() == 1 ? 0 : -2);
  if (a.extent(-1) != k) {
    refuse(
        "matmul: 'a' of shape {} has {} columns and 'b' of shape {} has {} rows, but they must be "
        "as many",
        a.shape(), a.extent(-1), b.shape(), k);
  }
  Extents extents{.batch = batch_of(a, b), .k = k};
  if (a.rank() > 1) extents.rows = a.extent(-2);
  if (b.rank() > 1) extents.columns = b.extent(-1);
  return extents;
}

/// Views a tensor of the result's shape as [batch..., M, N].
Tensor as_matrices(Tensor tensor, const Extents& extents) {
  if (!extents.columns) tensor = ops::with_unit_axis(tensor, -1);
  if (!extents.rows) tensor = ops::with_unit_axis(tensor, -2);
  return tensor.broadcast_to(extents.matrices(tensor.extent(-2), tensor.extent(-1)));
}

}  // namespace

void matmul(Commands& commands, const Tensor& a, const Tensor& b, const Tensor& out,
            const MatmulOptions& options) {
  const Checks checks("matmul", commands);
  const Extents extents = check_matrices(checks, a, b);
  const Dims sums = extents.result();
  if (options.epilogue.halves() && !extents.columns)
    refuse("matmul: 'b' is one column, but the epilogue takes the columns in pairs");
  const runtime::OpCost cost(commands, b, {.flops = 2.0 * sums.product() * extents.k});
  commands.all_or_nothing([&] {
    const Tensor result = gemm::checked_result(commands, checks, out, sums, options.epilogue);
    checks.apart({"a", a}, {"out", out});
    checks.apart({"b", b}, {"out", out});
    const Tensor by_rows = extents.columns ? ops::move_axis(b, b.rank() - 2, -1) : b;
    gemm::Args args{
        .a = a.broadcast_to(extents.matrices(extents.rows.value_or(1), extents.k)),
        .b = by_rows.broadcast_to(extents.matrices(extents.columns.value_or(1), extents.k)),
        .out = as_matrices(result, extents),
        .allow_tf32 = options.allow_tf32};
    if (const ops::NamedTensor bias{"bias", options.bias}; bias.tensor.defined()) {
      checks.float_input(bias);
      checks.apart(bias, {"out", out});
      gemm::add_addend(args, "bias", gemm::Role::operand, checks.broadcast(bias, sums));
    }
    gemm::add_last_steps(
        args, checks, sums, out,
        {options.activation, options.residual, options.epilogue, options.operands});
    for (gemm::StepArgument& each : args.step_arguments) {
      if (each.role != gemm::Role::output) each.tensor = as_matrices(each.tensor, extents);
    }
    gemm::launch(commands, std::move(args));
  });
}

Tensor matmul(Commands& commands, const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const Checks checks("matmul", commands);
  const Dims sums = check_matrices(checks, a, b).result();
  Tensor out = gemm::allocate_result(commands, checks, a.dtype(), sums, options.epilogue);
  matmul(commands, a, b, out, options);
  return out;
}

}  // namespace lanewise
