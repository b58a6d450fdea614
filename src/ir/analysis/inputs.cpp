#include "ir/analysis/inputs.h"

#include <map>

namespace lanewise::ir {

std::vector<bool> find_inputs(const Function& function, std::vector<Id> pending) {
  std::multimap<Id, Id> assigned;
  walk(function, function.body, [&](Id id) {
    const Node& node = function[id];
    if (node.op == Op::write) assigned.emplace(node.operands[0], node.operands[1]);
  });

  std::vector<bool> is_input(function.size());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (is_input[id]) continue;
    is_input[id] = true;
    pending.insert(pending.end(), function[id].operands.begin(), function[id].operands.end());
    for (auto [write, end] = assigned.equal_range(id); write != end; ++write) {
      pending.push_back(write->second);
    }
  }
  return is_input;
}

}  // namespace lanewise::ir
