#include "codegen/llvm/atomics.h"

#include "codegen/llvm/elementwise.h"

namespace lanewise::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

std::string_view order_of(MemoryOrder order) {
  if (order == MemoryOrder::relaxed) return "monotonic";
  return order == MemoryOrder::acquire_release ? "acq_rel" : ir::name_of(order);
}

std::string update_of(const ir::Node& node, DType dtype) {
  if (node.op == Op::atomic_exchange) return "xchg";
  const Combine combine = node.attributes.combine;
  const bool orders = combine == Combine::min || combine == Combine::max;
  std::string_view prefix = orders && is_unsigned_integer(dtype) ? "u" : "";
  if (is_float(dtype)) prefix = "f";
  return fmt::format("{}{}", prefix, ir::info(ir::op_of(combine)).name);
}

Value atomic_between_groups(Assembler& out, const ir::Node& node, DType dtype, const Value& pointer,
                            const std::vector<Value>& in) {
  const Shape shape{element_of(dtype)};
  const std::string_view order = order_of(node.attributes.order);
  const int size = size_of(dtype);
  switch (node.op) {
    case Op::atomic_load:
      return out.assign(shape, "load atomic {}, {} {}, align {}", shape.text(), pointer.typed(),
                        order, size);
    case Op::atomic_store:
      out.statement("store atomic {}, {} {}, align {}", in[0].typed(), pointer.typed(), order,
                    size);
      return in[0];
    case Op::atomic_compare_exchange: {
      const Value pair = out.assign({}, "cmpxchg {}, {}, {} acq_rel acquire", pointer.typed(),
                                    in[0].typed(), in[1].typed());
      return out.assign(shape, "extractvalue {{{}, i1}} {}, 0", shape.text(), pair.name);
    }
    default:
      return out.assign(shape, "atomicrmw {} {}, {} {}", update_of(node, dtype), pointer.typed(),
                        in[0].typed(), order);
  }
}

/// One host thread runs a whole group, so its shared memory needs no locked instruction.
Value atomic_within_group(Assembler& out, const ir::Node& node, DType dtype, const Value& pointer,
                          const std::vector<Value>& in) {
  Value old = out.load({element_of(dtype)}, pointer, size_of(dtype));
  if (node.op == Op::atomic_load) return old;
  Value next = in.back();
  if (node.op == Op::atomic_compare_exchange) {
    next = out.select(out.compare("icmp eq", old, in[0]), next, old);
  } else if (node.op == Op::atomic_combine) {
    next = compute(out, ir::op_of(node.attributes.combine), dtype, dtype, {old, next});
  }
  out.store(next, pointer, size_of(dtype));
  return old;
}

}  // namespace

Value emit_atomic(Subgroup& subgroup, Id id) {
  Assembler& out = subgroup.out;
  const ir::Node& node = subgroup.function[id];
  const ir::Symbol& buffer = subgroup.function.symbol_of(node);
  const std::string_view element = element_of(buffer.dtype);
  const int lanes = subgroup.lanes_of(id);
  std::vector<Value> operands;
  for (const Id operand : node.operands) operands.push_back(subgroup.get(operand, lanes));

  const Value results = out.stage(out.constant(buffer.dtype, 0, lanes));
  const Value mask = lanes > 1 && subgroup.mask ? *subgroup.mask : out.constant(boolean, 1);
  out.count(int32(0), int32(lanes), [&](const Value& lane) {
    out.run_if(out.extract(mask, lane), [&] {
      const Value base = subgroup.buffer(node.attributes.symbol);
      const Value pointer = out.offset(base, element, out.extract(operands[0], lane));
      std::vector<Value> in;
      for (size_t i = 1; i < operands.size(); ++i) in.push_back(out.extract(operands[i], lane));
      const auto update =
          buffer.kind == ir::SymbolKind::view ? atomic_between_groups : atomic_within_group;
      const Value old = update(out, node, buffer.dtype, pointer, in);
      out.store(old, out.offset(results, element, lane), size_of(buffer.dtype));
    });
  });
  return out.load({element, lanes}, results, 64);
}

}  // namespace lanewise::codegen::llvm
