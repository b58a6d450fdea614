#include "tiles/program.h"

#include <algorithm>

namespace lanewise::tiles_internal {

std::vector<ir::MemoryUse> memory_uses_of(const ir::Node& node) {
  if (!has_corner(node)) return ir::memory_uses(node);
  const Kind kind = kind_of(node);
  return {{node.attributes.symbol, no_id, kind != Kind::store, kind != Kind::load}};
}

Program::Program(ir::Function traced)
    : function_(std::move(traced)),
      users_(function_.size()),
      parents_(function_.size(), no_id),
      ends_(function_.size(), no_id),
      regions_(function_.size()),
      is_written_(function_.signature.symbols.size()) {
  index(function_.body, no_id);
}

void Program::index(const ir::Region& region, Id owner) {
  for (const Id id : region) {
    const ir::Node& node = function_[id];
    nodes_.push_back(id);
    parents_[id] = owner;
    regions_[id] = &region;
    for (const Id operand : node.operands) users_[operand].push_back(id);
    for (const ir::MemoryUse& use : memory_uses_of(node)) {
      if (use.writes) is_written_[use.symbol] = true;
    }
    for (const ir::Region& nested : node.regions) index(nested, id);
    ends_[id] = nodes_.back();
  }
}

Id Program::loop_around(Id id) const {
  Id owner = parent(id);
  while (owner != no_id && !ir::is_loop(function_[owner].op)) owner = parent(owner);
  return owner;
}

bool Program::is_inside(Id id, Id owner) const {
  return owner == no_id ||
         (id != no_id && regions_[id] != nullptr && id > owner && id <= end_of(owner));
}

Id Program::loop_between(Id outside, Id id) const {
  Id outermost = no_id;
  for (Id loop = loop_around(id); !is_inside(outside, loop); loop = loop_around(loop))
    outermost = loop;
  return outermost;
}

bool Program::may_precede(Id a, Id b) const {
  const Id loop = loop_between(no_id, b);
  return a < b || (loop != no_id && is_inside(a, loop));
}

bool Program::can_replay(Id id, Id loop) const {
  const ir::Node& node = function_[id];
  if (involves_tiles(id)) return false;
  switch (node.op) {
    case Op::var:
    case Op::read: return true;
    case Op::write: return !is_inside(id, loop) || is_inside(node.operands[0], loop);
    case Op::load: return !is_written(node.attributes.symbol);
    default: return ir::info(node.op).effect == ir::Effect::pure || ir::is_control(node.op);
  }
}

bool Program::is_zeros(Id id) const {
  return kind(id) == Kind::broadcast && function_.constant(function_[id].operands[0]) == 0;
}

bool Program::is_gathered(Id access) const {
  return std::ranges::any_of(corner_of(function_[access]),
                             [&](Id index) { return function_[index].shape.is_tile(); });
}

bool Program::is_recomputable(Id id) const {
  const std::vector<bool> inputs =
      slice({id}, [&](Id each) { return !function_[each].shape.is_tile(); });
  return std::ranges::all_of(nodes_, [&](Id each) {
    const ir::Node& node = function_[each];
    if (!inputs[each] || !node.shape.is_tile()) return true;
    if (node.op == Op::load || kind(each) == Kind::load) return !is_written(node.attributes.symbol);
    return ir::info(node.op).effect == ir::Effect::pure || kind(each) == Kind::index ||
           kind(each) == Kind::broadcast;
  });
}

std::vector<bool> Program::slice(std::vector<Id> roots,
                                 const std::function<bool(Id)>& is_cut) const {
  std::vector<bool> is_needed(function_.size());
  while (!roots.empty()) {
    const Id id = roots.back();
    roots.pop_back();
    if (id == no_id || is_needed[id]) continue;
    is_needed[id] = true;
    if (is_cut && is_cut(id)) continue;
    const ir::Node& node = function_[id];
    roots.insert(roots.end(), node.operands.begin(), node.operands.end());
    roots.push_back(parent(id));
    for (const Id user : users(id)) {
      if (node.op == Op::var && function_[user].op == Op::write) roots.push_back(user);
    }
    if (!ir::is_loop(node.op)) continue;
    ir::walk(function_, id, [&](Id nested) {
      if (function_[nested].op == Op::break_if && loop_around(nested) == id)
        roots.push_back(nested);
    });
  }
  return is_needed;
}

}  // namespace lanewise::tiles_internal
