#include <utility>
#include <vector>

#include "ir/analysis/inputs.h"
#include "ir/passes/passes.h"

namespace lanewise::ir {
namespace {

/// Whether a statement must run even if nothing uses its value.
bool is_essential(const Function& function, const Node& node) {
  switch (node.op) {
    case Op::var:
    case Op::write:
    case Op::when:
    case Op::range: return false;
    case Op::store: return function.constant(node.operands[1]) != 0;
    case Op::message:
    case Op::break_if:
    case Op::return_if: return function.constant(node.operands[0]) != 0;
    default: return info(node.op).effect == Effect::statement;
  }
}

std::vector<bool> find_live(const Function& function) {
  // Besides its operands, a node needs the statement around it, and a variable needs its writes.
  std::vector<std::vector<Id>> needs(function.size());
  std::vector<Id> pending;
  walk(function, function.body, [&](Id id) {
    const Node& node = function[id];
    if (is_essential(function, node)) pending.push_back(id);
    if (node.op == Op::write) needs[node.operands[0]].push_back(id);
    for (const Region& region : node.regions) {
      for (const Id nested : region) needs[nested].push_back(id);
    }
  });
  return find_needed(function, std::move(pending), needs);
}

}  // namespace

Function remove_dead_code(const Function& function) {
  const std::vector<bool> live = find_live(function);
  const auto is_dead = [&](Id id) { return !live[id]; };
  Function result = function;
  std::erase_if(result.body, is_dead);
  for (Node& node : result.nodes) {
    for (Region& region : node.regions) std::erase_if(region, is_dead);
  }
  return result;
}

}  // namespace lanewise::ir
