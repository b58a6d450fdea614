#include "codegen/llvm/regions.h"

#include "codegen/llvm/atomics.h"
#include "codegen/llvm/bytes.h"
#include "codegen/llvm/cross_lane.h"
#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/memory.h"

namespace lanewise::codegen::llvm {

using ir::Id;
using ir::Op;

void RegionEmitter::emit(const ir::Region& region) {
  for (const Id id : region) emit(id);
}

void RegionEmitter::emit(Id id) {
  const ir::Node& node = subgroup_.function[id];
  if (ir::has_regions(node.op) || node.op == Op::break_if) {
    return emit_control(id, [&](int which) { emit(node.regions.at(which)); });
  }
  switch (node.op) {
    case Op::var: return write(id, id, node.operands[0]);
    case Op::write: return write(id, node.operands[0], node.operands[1]);
    case Op::fence:
      if (node.attributes.scope != Scope::group) out_.statement("fence acq_rel");
      return;
    case Op::prefetch: return emit_prefetch(subgroup_, id);
    case Op::barrier:  // Here the group is one subgroup, whose lanes run in step.
    case Op::subgroup_barrier: return;
    default: subgroup_.values[id] = value_of(id);
  }
  const ir::Spread& spread = subgroup_.uniformity[id];
  if (ir::is_elementwise(node.op) && spread.varies() && spread.lane_stride) {
    subgroup_.first_lanes[id] = elementwise(node, 1);
  }
}

Value RegionEmitter::value_of(Id id) {
  const ir::Node& node = subgroup_.function[id];
  const int lanes = subgroup_.lanes_of(id);
  if (ir::is_elementwise(node.op)) return elementwise(node, lanes);
  if (ir::is_atomic(node.op)) return emit_atomic(subgroup_, id);
  if (ir::accesses_memory(node.op)) return emit_access(subgroup_, id);
  const Id first = node.operands[0];
  switch (node.op) {
    case Op::read: return out_.load(subgroup_.shape_of(first), slot_of(first), 64);
    case Op::bitcast:
      return out_.convert("bitcast", subgroup_.get(first, lanes), subgroup_.shape_of(id));
    case Op::pack: return pack(node, lanes);
    case Op::swizzle: {
      const int from = subgroup_.function[first].type.width;
      const int to = node.type.width;
      const auto pick = [&](int i) { return i / to * from + node.attributes.picks[i % to]; };
      return out_.rearrange(subgroup_.get(first, lanes), lanes * to, pick);
    }
    default: return emit_cross_lane(subgroup_, id);
  }
}

Value RegionEmitter::elementwise(const ir::Node& node, int lanes) {
  std::vector<Value> in;
  for (const Id operand : node.operands) in.push_back(subgroup_.get(operand, lanes));
  if (node.op == Op::dot4 || node.op == Op::look_up_bytes)
    return compute_on_bytes(out_, subgroup_.target, subgroup_.function, node, in);
  const DType from = subgroup_.function[node.operands[0]].type.dtype;
  return compute(out_, node.op, from, node.type.dtype, in);
}

Value RegionEmitter::pack(const ir::Node& node, int lanes) {
  // Joined end to end, the parts' lanes must still be dealt out in turn.
  const int width = node.type.width;
  std::vector<Value> parts;
  std::vector<int> sources(static_cast<size_t>(lanes) * width);
  int done = 0;
  for (const Id part : node.operands) {
    parts.push_back(subgroup_.get(part, lanes));
    const int part_width = subgroup_.function[part].type.width;
    for (int i = 0; i < lanes * part_width; ++i) {
      sources[i / part_width * width + done + i % part_width] = done * lanes + i;
    }
    done += part_width;
  }
  Value joined = out_.concatenate(std::move(parts));
  if (lanes == 1) return joined;
  return out_.rearrange(joined, lanes * width, [&](int i) { return sources[i]; });
}

const Value& RegionEmitter::slot_of(Id variable) {
  Value& slot = subgroup_.values[variable];
  if (slot.name.empty()) slot = out_.allocate(subgroup_.shape_of(variable));
  return slot;
}

void RegionEmitter::write(Id id, Id variable, Id value) {
  Value next = subgroup_.get(value, subgroup_.lanes_of(variable));
  if (subgroup_.uniformity.is_partial_write(id) && subgroup_.mask) {
    const Value active = subgroup_.spread(*subgroup_.mask, subgroup_.function[value].type.width);
    next = out_.select(active, next, out_.load(next.shape, slot_of(variable), 64));
  }
  out_.store(next, slot_of(variable), 64);
}

void RegionEmitter::emit_control(Id id, const NestedEmitter& nested) {
  const ir::Node& node = subgroup_.function[id];
  if (node.op == Op::when) return emit_when(node, nested);
  if (ir::is_loop(node.op)) return emit_loop(id, nested);
  const Id condition = node.operands[0];
  stay_if(negated(subgroup_.get(condition, subgroup_.lanes_of(condition))));
}

Value RegionEmitter::negated(const Value& condition) {
  return compute(out_, Op::bit_not, boolean, boolean, {condition});
}

void RegionEmitter::emit_when(const ir::Node& node, const NestedEmitter& nested) {
  const int lanes = subgroup_.lanes_of(node.operands[0]);
  const Value condition = subgroup_.get(node.operands[0], lanes);
  const std::optional<Value> outer = subgroup_.mask;
  for (const int which : {0, 1}) {
    if (node.regions.at(which).empty()) continue;
    Value taken = which == 0 ? condition : negated(condition);
    if (lanes > 1) subgroup_.mask = taken = subgroup_.active_where(taken);
    out_.run_if(out_.any(taken), [&] { nested(which); });
    subgroup_.mask = outer;
  }
}

void RegionEmitter::stay_if(const Value& stays) {
  Value left = stays;
  if (stays.shape.count > 1) subgroup_.mask = left = subgroup_.active_where(stays);
  out_.leave_if(negated(out_.any(left)), loop_exits_.back());
}

void RegionEmitter::emit_loop(Id id, const NestedEmitter& nested) {
  const ir::Node& node = subgroup_.function[id];
  const bool diverges = subgroup_.uniformity.control(id) == ir::Agreement::none;
  const bool counts = node.op == Op::range;
  const int lanes = subgroup_.lanes_of(id);
  const std::optional<Value> outer = subgroup_.mask;
  Value mask_slot;
  Value counter_slot;
  Value stop;
  Value step;
  if (diverges) mask_slot = out_.stage(outer ? *outer : out_.constant(boolean, 1, subgroup_size));
  if (counts) {
    counter_slot = out_.stage(subgroup_.get(node.operands[0], lanes));
    stop = subgroup_.get(node.operands[1], std::max(lanes, subgroup_.lanes_of(node.operands[1])));
    step = subgroup_.get(node.operands[2], lanes);
  }

  const std::string top = out_.new_name("loop");
  loop_exits_.push_back(out_.new_name("exit"));
  out_.jump(top);
  out_.start_block(top);
  if (diverges) subgroup_.mask = out_.load({"i1", subgroup_size}, mask_slot, 64);
  if (counts) {
    subgroup_.values[id] = out_.load(step.shape, counter_slot, 64);
    std::vector<Value> ordered{subgroup_.get(id, stop.shape.count), stop};
    if (ir::counts_down(subgroup_.function, node)) std::swap(ordered[0], ordered[1]);
    stay_if(compute(out_, Op::lt, node.type.dtype, boolean, ordered));
  }
  const Value counter = subgroup_.values[id];
  nested(0);
  // A shared counter has room for its last step. One that has left a divergent loop counts on.
  const bool cannot_wrap = lanes == 1 && is_signed_integer(node.type.dtype);
  if (counts)
    out_.store(out_.binary(cannot_wrap ? "add nsw" : "add", counter, step), counter_slot, 64);
  if (diverges) out_.store(*subgroup_.mask, mask_slot, 64);
  out_.jump(top);
  out_.start_block(loop_exits_.back());
  loop_exits_.pop_back();
  subgroup_.mask = outer;
}

}  // namespace lanewise::codegen::llvm
