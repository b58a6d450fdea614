#include "ir/requirement.h"

#include <map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/join.h"
#include "ir/evaluate.h"
#include "ir/print.h"

namespace lanewise::ir {
namespace {

/// Each launch evaluates its requirements, so they stay small enough for the stack.
constexpr size_t max_steps = 128;

bool host_can_compute(const Node& node) {
  if (node.type.width != 1) return false;
  if (is_elementwise(node.op)) return node.op < Op::exp;
  return node.op == Op::constant || is_argument(node.op) || node.op == Op::group_size ||
         node.op == Op::group_count;
}

bool copy_steps(const Function& function, Id id, std::map<Id, Id>& positions,
                std::vector<Node>& steps) {
  if (positions.contains(id)) return true;
  Node step = function[id];
  if (!host_can_compute(step)) return false;
  for (Id& operand : step.operands) {
    if (!copy_steps(function, operand, positions, steps)) return false;
    operand = positions[operand];
  }
  positions[id] = static_cast<Id>(steps.size());
  steps.push_back(std::move(step));
  return steps.size() <= max_steps;
}

std::string step_text(const Requirement& requirement, const Node& step,
                      const Signature& signature) {
  if (step.operands.empty()) return leaf_text(step, signature);
  const std::string operands = join(step.operands, ", ", [&](Id operand) {
    return step_text(requirement, requirement.steps[operand], signature);
  });
  const auto name = step.op == Op::cast ? name_of(step.type.dtype) : info(step.op).name;
  return fmt::format("{}({})", name, operands);
}

}  // namespace

std::optional<Requirement> extract_requirement(const Function& function, Id condition,
                                               std::string message) {
  Requirement requirement{.message = std::move(message)};
  std::map<Id, Id> positions;
  if (!copy_steps(function, condition, positions, requirement.steps)) return std::nullopt;
  return requirement;
}

std::optional<HostExpression> extract_count(const Function& function, Id count) {
  HostExpression steps;
  std::map<Id, Id> positions;
  if (!copy_steps(function, count, positions, steps)) return std::nullopt;
  for (Node& step : steps) {
    if (step.type.dtype != i32) continue;
    step.type.dtype = i64;
    step.attributes.bits = sign_extend(i32, step.attributes.bits);
  }
  return steps;
}

uint64_t evaluate(const HostExpression& steps,
                  const std::function<uint64_t(const Node&)>& leaf_bits) {
  std::array<uint64_t, max_steps> values;  // NOLINT(*-member-init): written before each read
  uint64_t value = 0;
  size_t count = 0;
  for (const Node& step : steps) {
    if (step.operands.empty()) {
      value = step.op == Op::constant ? step.attributes.bits : leaf_bits(step);
    } else {
      Elements in;
      for (size_t i = 0; i < step.operands.size(); ++i) {
        in.bits[i] = values[step.operands[i]];
        in.dtypes[i] = steps[step.operands[i]].type.dtype;
      }
      value = evaluate(step.op, step.type.dtype, in).value_or(0);
    }
    values[count++] = value;
  }
  return value;
}

std::string to_string(const Requirement& requirement, const Signature& signature) {
  return step_text(requirement, requirement.steps.back(), signature);
}

}  // namespace lanewise::ir
