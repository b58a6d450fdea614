#include "ops/gemm/steps.h"

#include <array>

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

#include "base/fail.h"

namespace lanewise::ops::gemm {
namespace {

Val add_operand(const Site& /*site*/, const Val& values, const StepInputs& in) {
  return values + in.operands[0];
}

Val activate(const Site& /*site*/, const Val& values, const StepInputs& in) {
  constexpr std::array<Val (*)(const Val&), 4> functions{relu, silu, gelu, gelu_tanh};
  return functions.at(in.step.choice - static_cast<int>(Activation::relu))(values);
}

Val run_custom(const Site& site, const Val& values, const StepInputs& in) {
  const std::optional<View> out = in.step.stores ? std::optional(in.view("target")) : std::nullopt;
  const Val result = (*in.step.custom.function())({site, out}, values, in.operands);
  if (in.step.stores) return result;
  const int width = site.column().width();
  if (result.dtype() != f32 || (result.width() != width && result.width() != 1)) {
    fail(ErrorCode::invalid_kernel,
         "the epilogue was given {} elements of f32 and must give back {}, but gave back {} of {}",
         values.width(), width, result.width(), result.dtype());
  }
  return result.width() == 1 ? splat(result, width) : result;
}

void add_custom(Args& args, const Checks& checks, const Dims& shape, const Tensor& out,
                const LastSteps& steps) {
  const Epilogue& epilogue = steps.epilogue;
  args.add({.apply = run_custom,
            .is_elementwise = epilogue.is_elementwise(),
            .halves = epilogue.halves(),
            .stores = epilogue.stores(),
            .custom = epilogue});
  for (size_t i = 0; i < steps.operands.size(); ++i) {
    const std::string name = fmt::format("operands[{}]", i);
    const NamedTensor operand{name, steps.operands[i]};
    epilogue.is_elementwise() ? checks.float_input(operand) : checks.input(operand);
    checks.apart(operand, {"out", out});
    args.add_tensor(fmt::format("operand{}", i), Role::operand, checks.broadcast(operand, shape));
  }
  if (epilogue.stores()) args.add_tensor("target", Role::output, out);
}

}  // namespace

Dims shape_after(const Checks& checks, Dims sums, const Epilogue& epilogue) {
  if (!epilogue.halves()) return sums;
  if (sums.empty() || sums.back() % 2 != 0) {
    refuse("{}: the product has the shape {}, but the epilogue takes its columns in pairs",
           checks.op(), sums);
  }
  sums.back() /= 2;
  return sums;
}

Tensor allocate_result(Commands& commands, const Checks& checks, DType dtype, const Dims& sums,
                       const Epilogue& epilogue) {
  if (epilogue.stores())
    refuse("{}: the epilogue stores by itself, so it needs 'out'", checks.op());
  return commands.allocate(dtype, shape_after(checks, sums, epilogue));
}

Tensor checked_result(Commands& commands, const Checks& checks, const Tensor& out, const Dims& sums,
                      const Epilogue& epilogue) {
  const Dims shape = shape_after(checks, sums, epilogue);
  if (!epilogue.stores()) {
    checks.float_output({"out", out}, shape);
    return out;
  }
  checks.output({"out", out});
  if (out.rank() == 0)
    refuse("{}: 'out' has the shape [], but an epilogue stores along an axis", checks.op());
  return commands.scratch(f32, {}).broadcast_to(shape);
}

void add_addend(Args& args, const char* name, Role role, const Tensor& addend) {
  args.add({.apply = add_operand, .is_elementwise = true});
  args.add_tensor(name, role, addend);
}

void add_last_steps(Args& args, const Checks& checks, const Dims& sums, const Tensor& out,
                    const LastSteps& steps) {
  const int activation = static_cast<int>(steps.activation);
  if (steps.activation > Activation::gelu_tanh) {
    refuse("{}: the activation is {}, but must be none, relu, silu, gelu or gelu_tanh", checks.op(),
           activation);
  }
  if (steps.activation != Activation::none)
    args.add({.apply = activate, .is_elementwise = true, .choice = activation});
  if (const NamedTensor residual{"residual", steps.residual}; residual.tensor.defined()) {
    checks.float_input(residual);
    const Tensor whole = checks.broadcast(residual, sums);
    if (steps.epilogue.stores()) checks.apart(residual, {"out", out});
    checks.apart_or_same({"residual", whole}, {"out", out});
    add_addend(args, "residual", Role::residual, whole);
  }
  if (steps.epilogue.function() != nullptr)
    return add_custom(args, checks, shape_after(checks, sums, steps.epilogue), out, steps);
  if (!steps.operands.empty()) {
    refuse("{}: 'operands' has {} tensors, but there is no epilogue to read them", checks.op(),
           steps.operands.size());
  }
}

}  // namespace lanewise::ops::gemm
