#include "codegen/llvm/subgroup.h"

#include <algorithm>
#include <numeric>

namespace lanewise::codegen::llvm {

using ir::Id;
using ir::Op;

Subgroup::Subgroup(const ir::Function& lowered, const Target& cpu)
    : function(lowered),
      target(cpu),
      interface(ir::interface_of(lowered)),
      uniformity(lowered),
      may_stream(std::ranges::none_of(lowered.nodes, ir::is_atomic, &ir::Node::op)),
      values(lowered.size()),
      first_lanes(lowered.size()) {}

Shape Subgroup::shape_of(Id id) const {
  const ir::Type type = function[id].type;
  return {element_of(type.dtype), type.width * lanes_of(id)};
}

Value Subgroup::get(Id id, int lanes) {
  const ir::Node& node = function[id];
  if (ir::info(node.op).effect == ir::Effect::leaf) return leaf(node, lanes);
  if (lanes >= lanes_of(id)) return out.repeat(values[id], lanes / lanes_of(id));
  if (first_lanes[id]) return *first_lanes[id];
  return out.rearrange(values[id], node.type.width, [](int i) { return i; });
}

Value Subgroup::leaf(const ir::Node& node, int lanes) {
  const int axis = node.attributes.axis;
  const auto named = [&](const std::string& name) {
    return out.repeat({"%" + name, {element_of(node.type.dtype)}}, lanes);
  };
  switch (node.op) {
    case Op::constant:
      return out.constant(node.type.dtype, node.attributes.bits, node.type.width * lanes);
    case Op::thread_id:
      return lanes > 1 ? thread_numbers() : out.binary("mul nsw", number, int32(subgroup_size));
    case Op::lane_id: return lanes > 1 ? lane_numbers() : int32(0);
    case Op::subgroup_id: return out.repeat(number, lanes);
    case Op::group_size: return named("threads");
    case Op::group_id: return named(fmt::format("group.{}", axis));
    case Op::group_count: return named(fmt::format("groups.{}", axis));
    default: return named(interface.slot_of(node).name);
  }
}

Value Subgroup::spread(const Value& lane_mask, int width) {
  if (width == 1) return lane_mask;
  return out.rearrange(lane_mask, lane_mask.shape.count * width, [&](int i) { return i / width; });
}

Value Subgroup::active_where(const Value& condition) {
  return mask ? out.binary("and", *mask, condition) : condition;
}

Value Subgroup::lane_numbers() const {
  std::vector<int> lanes(subgroup_size);
  std::iota(lanes.begin(), lanes.end(), 0);
  return int32_vector(lanes);
}

Value Subgroup::thread_numbers() {
  const Value first = out.binary("mul nsw", number, int32(subgroup_size));
  return out.binary("add nsw", out.repeat(first, subgroup_size), lane_numbers());
}

Value Subgroup::buffer(int symbol) {
  const ir::Symbol& array = function.signature.symbols[symbol];
  if (array.kind == ir::SymbolKind::view) return {fmt::format("%{}_data", array.name), {"ptr"}};
  return out.offset({"%shared", {"ptr"}}, "i8", int32(array.offset));
}

}  // namespace lanewise::codegen::llvm
