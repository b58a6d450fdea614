#include "ir/analysis/inputs.h"

#include <utility>

namespace lanewise::ir {

std::vector<bool> find_needed(const Function& function, std::vector<Id> pending,
                              const std::vector<std::vector<Id>>& needs) {
  std::vector<bool> is_needed(function.size());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (is_needed[id]) continue;
    is_needed[id] = true;
    pending.insert(pending.end(), function[id].operands.begin(), function[id].operands.end());
    pending.insert(pending.end(), needs[id].begin(), needs[id].end());
  }
  return is_needed;
}

std::vector<bool> find_inputs(const Function& function, std::vector<Id> pending) {
  std::vector<std::vector<Id>> assigned(function.size());
  walk(function, function.body, [&](Id id) {
    const Node& node = function[id];
    if (node.op == Op::write) assigned[node.operands[0]].push_back(node.operands[1]);
  });
  return find_needed(function, std::move(pending), assigned);
}

}  // namespace lanewise::ir
