#include "ir/analysis/phases.h"

#include <algorithm>
#include <set>

#include <lanewise/ir/target.h>

namespace lanewise::ir {
namespace {

class Splitter {
 public:
  explicit Splitter(const Function& function)
      : function_(function), carries_(function.size(), Carry::unneeded) {}

  PhasePlan run() {
    const bool is_one_phase = function_.signature.max_threads <= subgroup_size;
    std::vector<GroupStep> steps =
        is_one_phase ? std::vector{phase_of(function_.body)} : split(function_.body);
    return {std::move(steps), std::move(carries_)};
  }

 private:
  std::vector<GroupStep> split(const Region& region) {
    std::vector<GroupStep> steps;
    Region run;
    const auto end_phase = [&] {
      if (!run.empty()) steps.push_back(phase_of(run));
      run.clear();
    };
    for (const Id id : region) {
      const Op op = function_[id].op;
      if (op != Op::break_if && !contains_op(function_, id, Op::barrier)) {
        run.push_back(id);
        continue;
      }
      end_phase();
      if (op != Op::barrier) steps.push_back(control_of(id));
    }
    end_phase();
    return steps;
  }

  GroupStep control_of(Id id) {
    const Node& node = function_[id];
    if (node.op == Op::range) carries_[id] = Carry::counter;
    std::set<Id> inputs;
    for (const Id operand : node.operands) carry(operand, inputs);
    return {.inputs = {inputs.begin(), inputs.end()},
            .control = id,
            .nested = {split(node.regions[0]), split(node.regions[1])}};
  }

  GroupStep phase_of(const Region& run) {
    std::set<Id> own;
    std::set<Id> inputs;
    walk(function_, run, [&](Id id) {
      own.insert(id);
      std::vector<Id> needed = function_[id].operands;
      // An address is made from the index's base, and its constant.
      if (accesses_memory(function_[id].op))
        needed.push_back(split_index(function_, needed[0]).base);
      for (const Id operand : needed) {
        if (!own.contains(operand)) carry(operand, inputs);
      }
    });
    return {.phase = run, .inputs = {inputs.begin(), inputs.end()}};
  }

  /// Adds a value to `inputs`, with all that it is recomputed from.
  void carry(Id id, std::set<Id>& inputs) {
    if (!inputs.insert(id).second) return;
    if (carries_[id] == Carry::unneeded) {
      int budget = max_recomputed_nodes;
      carries_[id] = is_cheap(id, budget) ? Carry::recomputed : Carry::saved;
    }
    if (carries_[id] != Carry::recomputed) return;
    for (const Id operand : function_[id].operands) carry(operand, inputs);
  }

  bool is_cheap(Id id, int& budget) const {
    const Node& node = function_[id];
    if (info(node.op).effect == Effect::leaf || carries_[id] == Carry::counter) return true;
    if (info(node.op).effect != Effect::pure || --budget < 0) return false;
    return std::ranges::all_of(node.operands,
                               [&](Id operand) { return is_cheap(operand, budget); });
  }

  /// Enough for an address or a bounds test, which stay scalar work when they are recomputed.
  static constexpr int max_recomputed_nodes = 8;

  const Function& function_;
  std::vector<Carry> carries_;
};

}  // namespace

PhasePlan split_at_barriers(const Function& function) { return Splitter(function).run(); }

}  // namespace lanewise::ir
