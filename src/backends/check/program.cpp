#include "backends/check/program.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/analysis/inputs.h"

namespace lanewise::check {
namespace {

using ir::Id;
using ir::Op;

bool is_launch_value(Op op) {
  return op == Op::constant || ir::is_argument(op) || op == Op::group_size || op == Op::group_count;
}

Loop describe_loop(const ir::Function& function, Id id, int outer) {
  Loop loop{&function[id], outer};
  if (function[id].op == Op::range) return loop;
  std::vector<Id> steering;
  std::set<Id> written;
  ir::walk(function, function[id].regions[0], [&](Id nested) {
    const ir::Node& node = function[nested];
    loop.is_collective |= needs_subgroup(node.op);
    if (node.op >= Op::load) steering.push_back(nested);
    if (node.op == Op::write && node.operands[0] < id) written.insert(node.operands[0]);
    if (node.op != Op::multiply_async) return;
    for (const Id operand : node.operands) {
      if (function[operand].op == Op::var && operand < id) written.insert(operand);
    }
  });
  const std::vector<bool> steers = ir::find_inputs(function, std::move(steering));
  for (const Id variable : written) {
    if (steers[variable]) loop.carried.push_back({variable, function[variable].type});
  }
  return loop;
}

/// Lays the regions out in a line. Until `assign_rows`, a register's row is its node's id.
class Flattener {
 public:
  explicit Flattener(Program& program) : program_(program), function_(program.function) {}

  void run() {
    for (const Id id : ir::used_leaves(function_)) {
      if (is_launch_value(function_[id].op)) {
        program_.launch_values.push_back({&function_[id], value(id)});
      } else {
        add(Action::execute, id);
      }
    }
    flatten(function_.body);
    land(returns_);
    program_.instructions.push_back({Action::finish});
  }

 private:
  Register value(Id id) const {
    const ir::Node& node = function_[id];
    return node.op == Op::locate ? value(node.operands[0]) : Register{id, node.type};
  }

  int add(Action action, Id id) {
    const ir::Node& node = function_[id];
    Instruction made{.action = action, .node = &node, .loop = loop_};
    if (node.type.width > 0) made.result = value(id);
    for (const Id operand : node.operands) made.operands.push_back(value(operand));
    add_places(made);
    program_.has_ordering |= node.attributes.order != MemoryOrder::relaxed;
    if (ir::is_atomic(node.op)) {
      program_.has_atomics = true;
      made.is_narrow = node.attributes.scope == Scope::group &&
                       function_.symbol_of(node).kind == ir::SymbolKind::view;
    }
    if (ir::is_elementwise(node.op)) made.evaluate = ir::Evaluator(function_, node);
    program_.instructions.push_back(std::move(made));
    return here() - 1;
  }

  void add_places(Instruction& made) {
    const ir::Node& node = *made.node;
    for (const ir::MemoryUse& use : ir::memory_uses(node)) {
      if (use.index == ir::no_id || node.op == Op::prefetch) continue;
      const size_t first_axis = made.operands.size();
      if (const ir::Node& index = function_[use.index]; index.op == Op::locate) {
        for (size_t i = 1; i < index.operands.size(); ++i)
          made.operands.push_back(value(index.operands[i]));
      }
      const int alignment = use.symbol == node.attributes.barrier ? 0 : node.attributes.alignment;
      made.places.push_back({use.symbol, use.writes, alignment, made.places.size(), first_axis,
                             made.operands.size()});
      program_.moves_pieces |= ir::is_extension(node.op);
    }
  }

  int here() const { return static_cast<int>(program_.instructions.size()); }

  /// Makes the next instruction the target of these.
  void land(const std::vector<int>& jumps) {
    for (const int jump : jumps) program_.instructions[jump].target = here();
  }

  void flatten(const ir::Region& region) {
    for (const Id id : region) {
      switch (function_[id].op) {
        case Op::locate: break;
        case Op::when: flatten_branch(id); break;
        case Op::range:
        case Op::loop: flatten_loop(id); break;
        case Op::break_if: breaks_.push_back(add(Action::leave_if, id)); break;
        case Op::return_if: returns_.push_back(add(Action::leave_if, id)); break;
        default: add(Action::execute, id);
      }
    }
  }

  void flatten_branch(Id id) {
    int pending = add(Action::skip_unless, id);
    flatten(function_[id].regions[0]);
    if (!function_[id].regions[1].empty()) {
      land({std::exchange(pending, add(Action::jump, id))});
      flatten(function_[id].regions[1]);
    }
    land({pending});
  }

  void flatten_loop(Id id) {
    program_.loops.push_back(describe_loop(function_, id, loop_));
    const int outer = std::exchange(loop_, static_cast<int>(program_.loops.size()) - 1);
    const std::vector<int> outer_breaks = std::exchange(breaks_, {});
    const int head = add(Action::enter_loop, id) + 1;
    if (function_[id].op == Op::range) breaks_.push_back(add(Action::test_range, id));
    flatten(function_[id].regions[0]);
    const int last = add(Action::repeat, id);
    program_.instructions[last].target = head;
    land(std::exchange(breaks_, outer_breaks));
    loop_ = outer;
  }

  Program& program_;
  const ir::Function& function_;
  int loop_ = -1;
  std::vector<int> breaks_;
  std::vector<int> returns_;
};

/// For each value, the last instruction that needs it, or -1. One that enters a loop from outside
/// is needed until the loop's end.
std::vector<int> find_last_uses(const Program& program) {
  const std::vector<Instruction>& code = program.instructions;
  std::vector<int> first_of_loop(program.loops.size());
  std::vector<int> last_of_loop(program.loops.size());
  for (int at = 0; at < std::ssize(code); ++at) {
    if (code[at].action == Action::enter_loop) first_of_loop[code[at].loop] = at;
    if (code[at].action == Action::repeat) last_of_loop[code[at].loop] = at;
  }
  std::vector<int> made_at(program.function.size(), -1);
  std::vector<int> last_uses(program.function.size(), -1);
  for (int at = 0; at < std::ssize(code); ++at) {
    const auto note_use = [&](Id id) {
      last_uses[id] = std::max(last_uses[id], at);
      for (int loop = code[at].loop; loop >= 0 && made_at[id] <= first_of_loop[loop];
           loop = program.loops[loop].outer) {
        last_uses[id] = std::max(last_uses[id], last_of_loop[loop]);
      }
    };
    for (const Register& operand : code[at].operands) note_use(operand.row);
    const Id result = code[at].result.row;
    if (result >= 0 && made_at[result] >= 0) note_use(result);  // A range's counter.
    if (result >= 0 && made_at[result] < 0) made_at[result] = at;
  }
  return last_uses;
}

/// Gives a value the rows of one that is no longer needed. An unrolled kernel has many thousands.
void assign_rows(Program& program) {
  std::vector<int> rows(program.function.size(), -1);
  for (LaunchValue& value : program.launch_values) {
    value.place.row = rows[value.place.row] = program.rows;
    program.rows += value.place.type.width;
  }
  program.launch_rows = program.rows;

  const std::vector<int> last_uses = find_last_uses(program);
  std::vector<std::vector<Register>> ending(program.instructions.size());
  std::map<int, std::vector<int>> free_by_width;
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    Instruction& instruction = program.instructions[at];
    for (Register& operand : instruction.operands) operand.row = rows[operand.row];
    if (const Id id = instruction.result.row; id >= 0) {
      const int width = instruction.result.type.width;
      if (rows[id] < 0) {
        std::vector<int>& free = free_by_width[width];
        if (free.empty()) free.push_back(std::exchange(program.rows, program.rows + width));
        rows[id] = free.back();
        free.pop_back();
        ending[std::max(at, last_uses[id])].push_back({rows[id], instruction.result.type});
      }
      instruction.result.row = rows[id];
      instruction.is_used = last_uses[id] >= 0;
    }
    for (const Register& ended : ending[at]) free_by_width[ended.type.width].push_back(ended.row);
  }
  for (Loop& loop : program.loops) {
    for (Register& variable : loop.carried) variable.row = rows[variable.row];
  }
}

}  // namespace

Program::Program(ir::Function traced)
    : function(std::move(traced)), interface(ir::interface_of(function)) {
  has_ordering = function.signature.cluster_size > 1;
  Flattener(*this).run();
  assign_rows(*this);
}

}  // namespace lanewise::check
