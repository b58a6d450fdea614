#include "tiles/divergence.h"

#include <utility>

#include "base/fail.h"

namespace lanewise::tiles_internal {

Divergence::Divergence(const Program& program)
    : program_(program),
      values_(program.function().size(), no_id),
      controls_(program.function().size(), no_id) {
  for (Id id = 0; id < program.function().size(); ++id) {
    const Op op = program[id].op;
    if (op == Op::thread_id || op == Op::lane_id || op == Op::subgroup_id) values_[id] = id;
  }
  while (std::exchange(has_changed_, false)) {
    for (const Id id : program.nodes()) visit(id);
  }
}

void Divergence::mark(Id& known, Id cause) {
  if (known != no_id || cause == no_id) return;
  known = cause;
  has_changed_ = true;
}

Id Divergence::cause_for(Id id) const {
  for (const Id operand : program_[id].operands) {
    if (values_[operand] != no_id) return values_[operand];
  }
  const Id parent = program_.parent(id);
  if (parent != no_id && controls_[parent] != no_id) return controls_[parent];
  return id > after_return_ ? early_return_ : no_id;
}

void Divergence::visit(Id id) {
  const ir::Node& node = program_[id];
  const Op op = node.op;
  const bool agrees_in_subgroup =
      op == Op::subgroup_reduce || op == Op::ballot || op == Op::shuffle;
  if (agrees_in_subgroup && program_.function().signature.max_threads <= subgroup_size) return;
  const bool is_private =
      ir::accesses_memory(op) && program_.symbol(id).kind == ir::SymbolKind::private_array;
  const Id cause = is_private ? id : cause_for(id);
  mark(values_[op == Op::write ? node.operands[0] : id], cause);
  if (ir::has_regions(op)) mark(controls_[id], cause);
  if (op == Op::break_if) mark(controls_[program_.loop_around(id)], cause);
  if (op != Op::return_if || cause == no_id) return;
  const Id loop = program_.loop_between(no_id, id);
  const Id start = loop == no_id ? id : loop;
  if (early_return_ != no_id && start >= after_return_) return;
  early_return_ = cause;
  after_return_ = start;
  has_changed_ = true;
}

bool Divergence::runs_once(Id id) const {
  const Op op = program_[id].op;
  return (op == Op::store || op == Op::message || ir::is_atomic(op)) &&
         !program_.involves_tiles(id) && values_[id] == no_id;
}

void Divergence::check_tile_ops() const {
  for (const Id id : program_.nodes()) {
    const Id cause = program_.involves_tiles(id) ? cause_for(id) : no_id;
    if (cause == no_id) continue;
    program_.reject(id, fmt::format("all threads must reach a tile operation together and give it "
                                    "the same scalars, but this "
                                    "one depends on the {} at {}; pass one thread's value through "
                                    "a shared array and a barrier",
                                    ir::info(program_[cause].op).name,
                                    program_.function().place_of(program_[cause].origin)));
  }
}

}  // namespace lanewise::tiles_internal
