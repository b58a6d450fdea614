#include "ir/analysis/index_parts.h"

#include <map>

namespace lanewise::ir {

std::vector<bool> find_index_parts(const Function& function) {
  std::vector<Id> pending;
  std::multimap<Id, Id> assigned;
  walk(function, function.body, [&](Id id) {
    const Node& node = function[id];
    if (accesses_memory(node.op)) pending.push_back(node.operands[0]);
    if (node.op == Op::write) assigned.emplace(node.operands[0], node.operands[1]);
  });

  std::vector<bool> is_part(function.size());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (is_part[id]) continue;
    is_part[id] = true;
    pending.insert(pending.end(), function[id].operands.begin(), function[id].operands.end());
    for (auto [write, end] = assigned.equal_range(id); write != end; ++write) {
      pending.push_back(write->second);
    }
  }
  return is_part;
}

}  // namespace lanewise::ir
