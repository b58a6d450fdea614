#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <lanewise/ops/weights.h>
#include <lanewise/runtime/registry.h>

#include "ops/gemm/epilogue.h"
#include "ops/tuning.h"

// The GEMM family: out = epilogue(norm(a) b^T), with a dense or a quantized b, or with one of
// several for each row (MoE). The ops check their arguments, add their steps, and call `launch`.

namespace lanewise::ops::gemm {

struct StepArgument {
  std::string name;
  Role role = Role::operand;
  Tensor tensor;
  std::optional<Scalar> number;
  size_t step = 0;
};

/// The checked arguments of a GEMM.
struct Args {
  Tensor a;  ///< [..., M, K], where K may be 0.
  /// [N, K] for all rows of `a`, or a tensor [..., N, K] with the batch axes of `a` and `out`, in
  /// which a broadcast axis has a stride of 0. With `experts`, it is packed and [E, N, K].
  std::variant<Tensor, PackedWeights> b;
  Tensor out;          ///< [..., M, N], or [T, k, N] with `experts`. A step may halve N.
  Tensor experts;      ///< Undefined, or [T, k]. `a` is then [T, K] or [T, k, K].
  Tensor norm_weight;  ///< If it is defined, RMSNorm is applied to `a`.
  float norm_eps = 0;
  bool allow_tf32 = false;
  bool may_quantize_a = false;
  /// Whether each row's result must be bitwise independent of M, on a CPU or if `is_reproducible`.
  bool is_batch_invariant = false;
  std::vector<Step> steps;
  std::vector<StepArgument> step_arguments;

  /// Appends a step to the epilogue. The other two give that step an argument.
  void add(Step step) { steps.push_back(std::move(step)); }
  void add_tensor(std::string name, Role role, Tensor tensor) {
    step_arguments.push_back({std::move(name), role, std::move(tensor), {}, steps.size() - 1});
  }
  void add_scalar(std::string name, Scalar number) {
    step_arguments.push_back({std::move(name), Role::scalar, {}, number, steps.size() - 1});
  }
};

/// Whether the tuning key "reproducible" asks a GPU for batch invariance, which a CPU always has.
bool is_reproducible(const Tuning& tuning);

/// Chooses a main loop, takes scratch, and records the launches.
void launch(Commands& commands, Args args);
/// The same for products that have one `a` and one norm, which are then prepared only once. It
/// moves from the calls.
void launch(Commands& commands, std::span<Args> calls);

void register_kernels(Registry& registry);

}  // namespace lanewise::ops::gemm
