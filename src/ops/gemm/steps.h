#pragma once

#include <vector>

#include "ops/checks.h"
#include "ops/gemm/launch.h"

// The steps that every product offers its users, in their order: a bias, an activation, a residual
// and an `Epilogue`.

namespace lanewise::ops::gemm {

/// The shape of the results that `epilogue` makes from sums of the shape `sums`.
Dims shape_after(const Checks& checks, Dims sums, const Epilogue& epilogue);
/// Allocates a result of that shape, or refuses if the epilogue stores.
Tensor allocate_result(Commands& commands, const Checks& checks, DType dtype, const Dims& sums,
                       const Epilogue& epilogue);
/// Checks the caller's `out`, and gives the tensor for `Args::out`. It may take scratch.
Tensor checked_result(Commands& commands, const Checks& checks, const Tensor& out, const Dims& sums,
                      const Epilogue& epilogue);

/// Appends a step that adds an operand.
void add_addend(Args& args, const char* name, Role role, const Tensor& addend);

struct LastSteps {
  Activation activation;
  const Tensor& residual;
  const Epilogue& epilogue;
  const std::vector<Tensor>& operands;
};

/// Checks and appends the steps that follow the bias. They get sums of the shape `sums`.
void add_last_steps(Args& args, const Checks& checks, const Dims& sums, const Tensor& out,
                    const LastSteps& steps);

}  // namespace lanewise::ops::gemm
