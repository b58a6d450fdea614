#include "backends/check/compute.h"

#include <algorithm>

#include "backends/check/taints.h"
#include "base/arithmetic.h"

namespace lanewise::check {
namespace {

using ir::Op;

/// The other lanes may be anywhere in the program, with other values in these rows.
template <class T>
void copy_rows(const Step& step, T* to, const T* from, int rows) {
  const int stride = step.stride();
  if (step.lanes == step.subgroup.lanes) {
    if (to != from) std::copy_n(from, rows * stride, to);
    return;
  }
  for (int row = 0; row < rows; ++row, to += stride, from += stride) {
    for (const int lane : EachLane{step.lanes}) to[lane] = from[lane];
  }
}

Register element_of(const Register& vector, int element, int width = 1) {
  return {vector.row + element, {vector.type.dtype, width}};
}

void reinterpret(const Step& step, uint64_t* out) {
  const int from_bits = bits_of(step.operand(0).type.dtype);
  const ir::Type type = step.node().type;
  const int stride = step.stride();
  std::fill_n(out, type.width * stride, 0);
  const int piece = std::min(from_bits, bits_of(type.dtype));
  for (int bit = 0; bit < 8 * type.bytes(); bit += piece) {
    const uint64_t* from = step.in(0) + bit / from_bits * stride;
    uint64_t* to = out + bit / bits_of(type.dtype) * stride;
    const int down = bit % from_bits;
    const int up = bit % bits_of(type.dtype);
    for (int lane = 0; lane < stride; ++lane) {
      to[lane] |= (from[lane] >> down << up) & all_ones(type.dtype);
    }
  }
}

void calculate(const Step& step) {
  const int width = step.node().type.width;
  uint64_t* out = step.lanes == step.subgroup.lanes ? step.out() : step.run.spare.data();
  if (step.node().op == Op::bitcast) {
    reinterpret(step, out);
  } else {
    const size_t last = step.instruction.operands.size() - 1;
    step.instruction.evaluate({step.in(0), step.in(std::min<size_t>(1, last)), step.in(last)}, out,
                              width * step.stride());
  }
  copy_rows(step, step.out(), out, width);
  if (step.registers().has_taints()) spread_taints(step);
}

int id_of(const Step& step, int lane) {
  switch (step.node().op) {
    case Op::thread_id: return step.thread(lane);
    case Op::lane_id: return lane;
    case Op::subgroup_id: return step.subgroup.index;
    default: return step.run.position_of(step.group.id)[step.node().attributes.axis];
  }
}

}  // namespace

void assign(const Step& step, const Register& to, const Register& from) {
  Registers& registers = step.registers();
  copy_rows(step, registers[to], registers[from], from.type.width);
  if (registers.has_taints()) {
    copy_rows(step, registers.taints(to), registers.taints(from), from.type.width);
  }
}

void compute(const Step& step) {
  const ir::Node& node = step.node();
  const Register& result = step.instruction.result;
  if (ir::is_elementwise(node.op) || node.op == Op::bitcast) return calculate(step);
  int filled = 0;
  switch (node.op) {
    case Op::var:
    case Op::read: return assign(step, result, step.operand(0));
    case Op::write: return assign(step, step.operand(0), step.operand(1));
    case Op::pack:
      for (const Register& part : step.instruction.operands) {
        assign(step, element_of(result, filled, part.type.width), part);
        filled += part.type.width;
      }
      return;
    case Op::swizzle:
      for (const int pick : node.attributes.picks) {
        assign(step, element_of(result, filled++), element_of(step.operand(0), pick));
      }
      return;
    default:
      for (const int lane : EachLane{step.lanes}) step.out()[lane] = id_of(step, lane);
  }
}

}  // namespace lanewise::check
