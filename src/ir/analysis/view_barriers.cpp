#include "ir/analysis/view_barriers.h"

#include <algorithm>
#include <map>

#include "ir/analysis/interface.h"

namespace lanewise::ir {
namespace {

/// The first and the last moment of a view's accesses. All of an outermost loop is one moment,
/// because each of its statements may come both before and after any other.
struct Span {
  int first = 0;
  int last = 0;
};

class Timeline {
 public:
  explicit Timeline(const Function& function) : function_(function) { visit(function.body); }

  std::map<std::string, Span> views;  ///< Views that may be one tensor share an entry.
  std::vector<std::pair<Id, int>> barriers;

 private:
  void visit(const Region& region) {
    for (const Id id : region) {
      ++now_;
      if (function_[id].op != Op::when) {
        walk(function_, id, [&](Id nested) { note(nested); });
        continue;
      }
      for (const Region& branch : function_[id].regions) visit(branch);
    }
  }

  void note(Id id) {
    const Node& node = function_[id];
    if (node.op == Op::barrier || node.op == Op::subgroup_barrier) barriers.emplace_back(id, now_);
    for (const MemoryUse& use : memory_uses(node)) {
      const Signature& signature = function_.signature;
      const Symbol& symbol = signature.symbols[use.symbol];
      const bool is_aliased = signature.is_aliased(symbol);
      if (symbol.kind != SymbolKind::view || !(usage_[use.symbol].is_written || is_aliased))
        continue;
      views.try_emplace(is_aliased ? "" : symbol.name, Span{now_}).first->second.last = now_;
    }
  }

  const Function& function_;
  std::vector<Usage> usage_ = interface_of(function_).usage;
  int now_ = 0;
};

}  // namespace

std::set<const Node*> barriers_that_order_views(const Function& function) {
  const Timeline timeline(function);
  std::set<const Node*> found;
  for (const auto& [id, moment] : timeline.barriers) {
    const auto surrounds = [at = moment](const auto& view) {
      return view.second.first <= at && at <= view.second.last;
    };
    if (std::ranges::any_of(timeline.views, surrounds)) found.insert(&function[id]);
  }
  return found;
}

}  // namespace lanewise::ir
