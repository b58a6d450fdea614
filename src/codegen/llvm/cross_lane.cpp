#include "codegen/llvm/cross_lane.h"

#include <numeric>

#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/memory.h"

namespace lanewise::codegen::llvm {
namespace {

using ir::Id;
using ir::Op;

constexpr int last_lane = subgroup_size - 1;

int source_lane(Op op, int lane, int argument) {
  if (op == Op::shuffle_xor) return lane ^ argument;
  const int source = op == Op::shuffle_up ? lane - argument : lane + argument;
  return source >= 0 && source <= last_lane ? source : lane;
}

/// `source_lane` for arguments that are known only at run time.
Value source_lanes(Subgroup& subgroup, Op op, const Value& arguments) {
  Assembler& out = subgroup.out;
  const Value lanes = subgroup.lane_numbers();
  if (op == Op::shuffle) return arguments;
  if (op == Op::shuffle_xor) return out.binary("xor", lanes, arguments);
  const Value sources = out.binary(op == Op::shuffle_up ? "sub" : "add", lanes, arguments);
  const Value exists =
      out.compare("icmp ule", sources, out.constant(i32, last_lane, subgroup_size));
  return out.select(exists, sources, lanes);
}

/// An xor shuffle by a mask that the lanes share. Its high bits choose among the SIMD registers,
/// by way of memory, and its low bits permute within each.
Value exchange_registers(Subgroup& subgroup, const Value& value, const Value& mask) {
  Assembler& out = subgroup.out;
  const int per_register = subgroup.target.vector_bytes / 4;
  const Shape words{"i32", per_register};
  std::vector<int> positions(per_register);
  std::iota(positions.begin(), positions.end(), 0);
  const Value order = out.binary("xor", int32_vector(positions), out.repeat(mask, per_register));
  const std::string permute =
      per_register == 8 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512";

  const Value staged = out.stage(value);
  const Value high_bits = out.binary("and", mask, int32(-per_register));
  std::vector<Value> registers;
  for (int first = 0; first < subgroup_size; first += per_register) {
    const Value source = out.offset(staged, "i32", out.binary("xor", high_bits, int32(first)));
    registers.push_back(out.call(permute, words, {out.load(words, source, 32), order}));
  }
  return out.convert("bitcast", out.concatenate(registers), value.shape);
}

Value emit_shuffle(Subgroup& subgroup, Id id) {
  Assembler& out = subgroup.out;
  const ir::Node& node = subgroup.function[id];
  const Id lane = node.operands[1];
  if (subgroup.lanes_of(node.operands[0]) == 1) return subgroup.get(node.operands[0], 1);
  const Value value = subgroup.get(node.operands[0], subgroup_size);
  const auto argument = [&](int lanes) {
    const Value given = subgroup.get(lane, lanes);
    return out.binary("and", given, out.constant(i32, last_lane, lanes));
  };
  if (subgroup.lanes_of(id) == 1) return out.extract(value, argument(1));
  if (const auto bits = subgroup.function.constant(lane)) {
    const auto constant = static_cast<int>(*bits & last_lane);
    return out.rearrange(value, subgroup_size,
                         [&](int i) { return source_lane(node.op, i, constant); });
  }
  const bool permutes_by_register = subgroup.target.vector_bytes >= 32;
  if (node.op == Op::shuffle_xor && subgroup.lanes_of(lane) == 1 && permutes_by_register) {
    return exchange_registers(subgroup, value, argument(1));
  }
  const Value sources = source_lanes(subgroup, node.op, argument(subgroup_size));
  const Pieces pieces{out.stage(value), node.type.dtype, 1, subgroup_size, sources};
  return move_pieces(subgroup, pieces, value, true);
}

Value emit_reduce(Subgroup& subgroup, const ir::Node& node) {
  Assembler& out = subgroup.out;
  const DType dtype = node.type.dtype;
  const Combine combine = node.attributes.combine;
  Value rest = subgroup.get(node.operands[0], subgroup_size);
  if (subgroup.mask) {
    const Value identity = out.constant(dtype, ir::identity_bits(combine, dtype), subgroup_size);
    rest = out.select(*subgroup.mask, rest, identity);
  }
  for (int half = subgroup_size / 2; half > 0; half /= 2) {
    rest = compute(out, ir::op_of(combine), dtype, dtype,
                   {out.rearrange(rest, half, [](int i) { return i; }),
                    out.rearrange(rest, half, [&](int i) { return half + i; })});
  }
  return rest;
}

}  // namespace

Value emit_cross_lane(Subgroup& subgroup, Id id) {
  const ir::Node& node = subgroup.function[id];
  if (ir::is_shuffle(node.op)) return emit_shuffle(subgroup, id);
  const bool is_alone = subgroup.function.signature.max_threads == 1;
  if (node.op == Op::subgroup_reduce) {
    return is_alone ? subgroup.get(node.operands[0], 1) : emit_reduce(subgroup, node);
  }
  if (is_alone) return subgroup.out.convert("zext", subgroup.get(node.operands[0], 1), {"i32"});
  const Value votes = subgroup.active_where(subgroup.get(node.operands[0], subgroup_size));
  return subgroup.out.convert("bitcast", votes, {"i32"});
}

}  // namespace lanewise::codegen::llvm
