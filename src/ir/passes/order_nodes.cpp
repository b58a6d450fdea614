#include <algorithm>
#include <tuple>
#include <vector>

#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

constexpr int unnumbered = -1;

/// Numbers nodes in the order in which the statements need them, operands first.
class Numbering {
 public:
  explicit Numbering(const Function& function)
      : function_(function), numbers_(function.size(), unnumbered) {}

  int operator[](Id id) const { return numbers_[id]; }

  void visit(Id id) {
    if (numbers_[id] != unnumbered) return;
    for (const Id operand : function_[id].operands) visit(operand);
    numbers_[id] = next_++;
  }

  /// Numbers a statement after all that is nested in it, so that what its regions need from
  /// outside comes before it.
  template <class VisitRegion>
  void visit_statement(Id id, const VisitRegion& visit_region) {
    visit(id);
    for (const Region& region : function_[id].regions) visit_region(region);
    numbers_[id] = next_++;
  }

  void visit_statements(const Region& region) {
    for (const Id id : region) {
      if (info(function_[id].op).effect != Effect::statement) continue;
      visit_statement(id, [&](const Region& nested) { visit_statements(nested); });
    }
  }

 private:
  const Function& function_;
  std::vector<int> numbers_;
  int next_ = 0;
};

bool is_slow(const Node& node) {
  return info(node.op).effect == Effect::observes && node.op != Op::read;
}

/// A second numbering, in which loads, reads and shuffles stay ahead of the next statement even if
/// only a later one needs them.
class Schedule {
 public:
  Schedule(const Function& function, bool hides_latency)
      : function_(function),
        hides_latency_(hides_latency),
        by_need_(function),
        final_(function),
        depths_(function.size()) {
    by_need_.visit_statements(function.body);
    schedule(function.body);
  }

  int operator[](Id id) const { return final_[id]; }

 private:
  void schedule(const Region& region) {
    Region stretch;  // The nodes since the last statement.
    for (const Id id : region) {
      if (info(function_[id].op).effect != Effect::statement) {
        stretch.push_back(id);
        continue;
      }
      const Region observers = sorted_observers(stretch);
      for (const Id observer : observers) {
        if (hides_latency_ && is_slow(function_[observer])) final_.visit(observer);
      }
      for (const Id operand : function_[id].operands) final_.visit(operand);
      for (const Id observer : observers) final_.visit(observer);
      final_.visit_statement(id, [&](const Region& nested) { schedule(nested); });
      stretch.clear();
    }
  }

  /// The observers of a stretch, with those that wait for the fewest slow nodes first.
  Region sorted_observers(const Region& stretch) {
    Region observers;
    for (const Id id : stretch) {
      for (const Id operand : function_[id].operands) {
        depths_[id] = std::max(depths_[id], depths_[operand]);
      }
      if (is_slow(function_[id])) ++depths_[id];
      if (info(function_[id].op).effect == Effect::observes) observers.push_back(id);
    }
    std::ranges::sort(observers, {}, [&](Id id) { return std::tuple(depths_[id], by_need_[id]); });
    for (const Id id : stretch) depths_[id] = 0;
    return observers;
  }

  const Function& function_;
  bool hides_latency_;
  Numbering by_need_;
  Numbering final_;
  std::vector<int> depths_;
};

}  // namespace

Function order_nodes(const Function& function, const Target& target) {
  const Schedule schedule(function, target.simt);
  const auto sort = [&](Region& region) {
    std::erase_if(region, [&](Id id) { return schedule[id] == unnumbered; });
    std::ranges::sort(region, {}, [&](Id id) { return schedule[id]; });
  };
  Function sorted = function;
  sort(sorted.body);
  for (Node& node : sorted.nodes) {
    for (Region& region : node.regions) sort(region);
  }
  return Rewriter(sorted).run();
}

}  // namespace lanewise::ir
