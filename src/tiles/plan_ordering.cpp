// Finds the views and arrays in which one thread may touch what another has written. The group
// waits at a barrier before and after each of its accesses to those.

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/arithmetic.h"
#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

/// How much an index grows in each round of a range, if that is a constant. A step that is known
/// only at run time counts as 1, so the real growth is a multiple of this.
std::optional<int64_t> growth_of(const Program& program, Id id, Id range) {
  const ir::Node& node = program[id];
  const auto constant = [&](Id operand) -> std::optional<int64_t> {
    const std::optional<uint64_t> bits = program.function().constant(operand);
    return bits ? std::optional(sign_extend(program[operand].type.dtype, *bits)) : std::nullopt;
  };
  if (id == range) return constant(node.operands[2]).value_or(1);
  if (!program.is_inside(id, range)) return 0;
  if (node.shape.is_tile() || !is_integer(node.type.dtype) || !ir::is_elementwise(node.op))
    return std::nullopt;
  std::vector<int64_t> growths;
  for (const Id operand : node.operands) {
    const std::optional<int64_t> growth = growth_of(program, operand, range);
    if (!growth || std::abs(*growth) > INT32_MAX) return std::nullopt;
    growths.push_back(*growth);
  }
  if (std::ranges::count(growths, 0) == std::ssize(growths)) return 0;
  if (node.op == Op::cast) return growths[0];
  if (node.op == Op::add || node.op == Op::sub)
    return node.op == Op::add ? growths[0] + growths[1] : growths[0] - growths[1];
  const std::optional<int64_t> factor =
      node.op == Op::mul ? constant(node.operands[1]) : std::nullopt;
  return factor && std::abs(*factor) <= INT32_MAX ? std::optional(growths[0] * *factor)
                                                  : std::nullopt;
}

/// Whether two rounds of a loop touch either the very same elements or none in common.
bool keeps_rounds_apart(const Program& program, Id access, Id loop) {
  const ir::Node& node = program[access];
  if (program[loop].op != Op::range || !has_corner(node)) return false;
  // The rounds of a `tiles::grid` might just as well run in different groups.
  const std::vector<bool> inputs = program.slice({program[loop].operands[2]});
  for (Id id = 0; id < program.function().size(); ++id) {
    if (inputs[id] && program.kind(id) == Kind::cluster_size) return true;
  }
  const std::span<const Id> corner = corner_of(node);
  bool stays = true;
  for (size_t axis = 0; axis < corner.size(); ++axis) {
    const size_t from_end = corner.size() - axis;
    const bool is_matrix = node.attributes.axis == 2;
    const int extent = from_end == 1 ? (is_matrix ? 1 : node.shape.rows) * node.shape.columns
                       : from_end == 2 && is_matrix ? node.shape.rows
                                                    : 1;
    const std::optional<int64_t> growth = growth_of(program, corner[axis], loop);
    if (growth && std::abs(*growth) >= extent) return true;
    stays &= growth == 0;
  }
  return stays;
}

/// Whether a tile's access may meet its own elements of an earlier round in another thread.
bool overlaps_itself(const Program& program, Id access) {
  if (!program[access].shape.is_tile() || program.kind(access) == Kind::atomic_add) return false;
  for (Id loop = program.loop_around(access); loop != no_id; loop = program.loop_around(loop)) {
    if (!keeps_rounds_apart(program, access, loop)) return true;
  }
  return false;
}

/// Whether each element belongs to the same one thread in both accesses.
bool have_same_owners(const ir::Node& a, const ir::Node& b) {
  return has_corner(a) && has_corner(b) && a.shape == b.shape && a.shape.rows > 1 &&
         a.shape.columns > 1 && std::ranges::equal(corner_of(a), corner_of(b));
}

}  // namespace

void plan_ordering(Planning& planning) {
  const Program& program = planning.program;
  const size_t count = program.function().signature.symbols.size();
  planning.plan.is_ordered.resize(count);
  std::vector<Id> firsts(count, no_id);
  for (const Id id : program.nodes()) {
    for (const ir::MemoryUse& use : memory_uses_of(program[id])) {
      if (!program.is_written(use.symbol)) continue;
      Id& first = firsts[use.symbol];
      if (first == no_id) first = id;
      if (overlaps_itself(program, id) ||
          (first != id && !have_same_owners(program[first], program[id])))
        planning.plan.is_ordered[use.symbol] = true;
    }
  }
}

}  // namespace lanewise::tiles_internal
