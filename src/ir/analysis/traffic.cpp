// A taint analysis. A value is tainted if it is computed from what a view holds. A view's traffic
// depends on data if every access to it has a tainted index or mask, or runs under a tainted
// condition.

#include "ir/analysis/traffic.h"

#include <algorithm>
#include <span>
#include <utility>

namespace lanewise::ir {
namespace {

/// The operands that say where a node accesses a view, as opposed to the values that it moves.
std::span<const Id> placing_operands(const Node& node) {
  const std::span<const Id> all = node.operands;
  if (node.op == Op::load || node.op == Op::store) return all.first(2);
  return is_atomic(node.op) ? all.first(1) : all;
}

class Taints {
 public:
  explicit Taints(const Function& function)
      : function_(function), nodes_(function.size()), arrays_(function.signature.symbols.size()) {
    while (std::exchange(has_changed_, false))
      walk(function, function.body, [&](Id id) { spread(id); });
  }

  bool has_any(std::span<const Id> ids) const {
    return std::ranges::any_of(ids, [&](Id id) { return nodes_[id]; });
  }

 private:
  void spread(Id id) {
    const Node& node = function_[id];
    const std::vector<MemoryUse> uses = memory_uses(node);
    const auto is_source = [&](const MemoryUse& use) {
      // An atomic's result is typically a ticket, and the tickets together cover all the work.
      if (!use.reads || is_atomic(node.op) || is_phase_op(node.op)) return false;
      return function_.signature.symbols[use.symbol].is_parameter() || arrays_[use.symbol];
    };
    if (!has_any(node.operands) && !std::ranges::any_of(uses, is_source)) return;
    set(nodes_, node.op == Op::write ? node.operands[0] : id);
    for (const MemoryUse& use : uses) {
      if (use.writes) set(arrays_, use.symbol);
    }
  }

  void set(std::vector<bool>& flags, int position) {
    has_changed_ = has_changed_ || !flags[position];
    flags[position] = true;
  }

  const Function& function_;
  std::vector<bool> nodes_;
  std::vector<bool> arrays_;
  bool has_changed_ = true;
};

class AccessSurvey {
 public:
  struct Seen {
    bool is_read = false;
    bool is_written = false;
    bool has_plain_access = false;
  };

  explicit AccessSurvey(const Function& function)
      : function_(function), taints_(function), seen_(function.signature.symbols.size()) {
    visit(function.body, false);
  }

  const Seen& operator[](size_t symbol) const { return seen_[symbol]; }

 private:
  void visit(const Region& region, bool is_conditional) {
    for (const Id id : region) {
      const Node& node = function_[id];
      const bool is_tainted = is_conditional || taints_.has_any(placing_operands(node));
      for (const MemoryUse& use : memory_uses(node)) {
        Seen& seen = seen_[use.symbol];
        seen.is_read |= use.reads;
        seen.is_written |= use.writes;
        seen.has_plain_access |= (use.reads || use.writes) && !is_tainted && !may_have_returned_;
      }
      may_have_returned_ |= node.op == Op::return_if && is_tainted;
      for (const Region& nested : node.regions)
        visit(nested, is_tainted || (is_loop(node.op) && breaks_on_data(nested)));
    }
  }

  bool breaks_on_data(const Region& body, bool is_conditional = false) const {
    return std::ranges::any_of(body, [&](Id id) {
      const Node& node = function_[id];
      const bool is_tainted = is_conditional || taints_.has_any(node.operands);
      if (node.op != Op::when) return node.op == Op::break_if && is_tainted;
      return breaks_on_data(node.regions[0], is_tainted) ||
             breaks_on_data(node.regions[1], is_tainted);
    });
  }

  const Function& function_;
  Taints taints_;
  std::vector<Seen> seen_;
  bool may_have_returned_ = false;
};

}  // namespace

std::vector<Traffic> traffic_of(const Function& function) {
  const AccessSurvey survey(function);
  std::vector<Traffic> traffic(function.signature.symbols.size());
  for (size_t symbol = 0; symbol < traffic.size(); ++symbol) {
    if (function.signature.symbols[symbol].kind != SymbolKind::view) continue;
    const AccessSurvey::Seen& seen = survey[symbol];
    const int passes = (seen.is_read ? 1 : 0) + (seen.is_written ? 1 : 0);
    traffic[symbol] = {passes, passes > 0 && !seen.has_plain_access};
  }
  return traffic;
}

}  // namespace lanewise::ir
