// Finds the variables that only ever accumulate row sums, as an online softmax's denominator does:
//
//     sums = sums * exp(...) + reduce(tile, add, 1)
//
// That is linear in `sums`, so each thread can keep the sum of its own columns. The threads need
// exchange nothing until the variable is read for another purpose.

#include <array>
#include <optional>

#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

class UpdateMatcher {
 public:
  UpdateMatcher(const Program& program, Id variable) : program_(program), variable_(variable) {}

  /// If the value is such an update: the read of the variable in it, and the row sum.
  std::optional<std::array<Id, 2>> match(Id value) const {
    const ir::Node& node = program_[value];
    if (!is_private(value) || (node.op != Op::add && node.op != Op::fma)) return std::nullopt;
    const Id read = node.op == Op::fma ? scaled_read(node) : old_sums(node.operands[0]);
    const Id sum = node.operands.back();
    const ir::Attributes& how = program_[sum].attributes;
    const bool is_row_sum =
        program_.kind(sum) == Kind::reduce && how.axis == 1 && how.combine == Combine::add;
    if (read == no_id || !is_row_sum || !is_private(sum)) return std::nullopt;
    return std::array{read, sum};
  }

 private:
  /// Whether nothing but the update sees the value.
  bool is_private(Id id) const {
    return program_.only_user(id) != no_id && program_[id].shape == program_[variable_].shape;
  }
  bool is_read(Id id) const {
    return is_private(id) && program_[id].op == Op::read && program_[id].operands[0] == variable_;
  }

  /// The read among the two factors of a product. The other must be a rescale factor, since any
  /// other may well be infinite, which would turn a thread's zero into NaN.
  Id scaled_read(const ir::Node& product) const {
    for (const int side : {0, 1}) {
      const Op other = program_[product.operands[1 - side]].op;
      if (is_read(product.operands[side]) &&
          (other == Op::exp || other == Op::exp2 || other == Op::fast_exp2))
        return product.operands[side];
    }
    return no_id;
  }

  Id old_sums(Id term) const {
    if (is_read(term)) return term;
    return is_private(term) && program_[term].op == Op::mul ? scaled_read(program_[term]) : no_id;
  }

  const Program& program_;
  Id variable_;
};

/// The nodes that hold partial sums for this variable, or none.
std::vector<Id> partial_nodes(const Program& program, Id variable) {
  std::vector<Id> nodes;
  for (const Id user : program.users(variable)) {
    if (program[user].op != Op::write) continue;
    const auto update = UpdateMatcher(program, variable).match(program[user].operands[1]);
    if (!update) return {};
    nodes.insert(nodes.end(), {variable, (*update)[0], (*update)[1]});
  }
  return nodes;
}

}  // namespace

void plan_partial_sums(Planning& planning) {
  const Program& program = planning.program;
  if (planning.plan.is_wide()) return;
  for (const Id id : program.nodes()) {
    if (program[id].op != Op::var || !program.is_zeros(program[id].operands[0])) continue;
    for (const Id node : partial_nodes(program, id)) planning.plan.keeping[node].is_partial = true;
  }
}

}  // namespace lanewise::tiles_internal
