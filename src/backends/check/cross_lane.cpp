#include "backends/check/cross_lane.h"

#include <algorithm>

#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

using ir::Op;

int source_lane(const Step& step, int lane, int32_t argument) {
  const Op op = step.node().op;
  if (op == Op::shuffle) return argument & (subgroup_size - 1);
  if (argument < 0 || argument >= subgroup_size) {
    Report(step.run, step.position, "out-of-bounds shuffle")
        .add(step.actor(lane), fmt::format("calls {} with {}", ir::info(op).name, argument))
        .note("the mask or the distance must be from 0 to 31")
        .raise();
  }
  if (op == Op::shuffle_xor) return lane ^ argument;
  const int source = op == Op::shuffle_up ? lane - argument : lane + argument;
  return source >= 0 && source < subgroup_size ? source : lane;
}

void shuffle(const Step& step) {
  Registers& registers = step.registers();
  expect_specified(step, step.operand(1), step.lanes, "chooses a lane by it");
  const uint64_t* values = step.in(0);
  const uint64_t* arguments = step.in(1);
  uint64_t* results = step.out();
  for (const int lane : EachLane{step.lanes}) {
    const int source = source_lane(step, lane, static_cast<int32_t>(arguments[lane]));
    const bool exists = has(step.lanes, source);
    results[lane] = exists ? values[source] : 0;
    if (exists && !registers.has_taints()) continue;
    const Taint taint =
        exists ? registers.taints(step.operand(0))[source]
               : new_source(step, lane, std::to_string(source)) | all_bytes(step.node().type.dtype);
    registers.taints(step.instruction.result)[lane] = taint;
  }
}

/// Combines lanes 16 apart, then 8 apart and so on.
uint64_t reduce(const Step& step) {
  const DType dtype = step.node().type.dtype;
  const DType wide = is_half(dtype) ? f32 : dtype;
  const Op op = ir::op_of(step.node().attributes.combine);
  const auto converted = [](uint64_t bits, DType from, DType to) {
    return from == to ? bits : *ir::evaluate(Op::cast, to, {{bits}, {from}});
  };
  std::array<uint64_t, subgroup_size> values{};
  for (const int lane : EachLane{step.lanes})
    values[lane] = converted(step.in(0)[lane], dtype, wide);
  for (int half = subgroup_size / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half && has(step.lanes, lane + half); ++lane) {
      values[lane] = *ir::evaluate(op, wide, {{values[lane], values[lane + half]}, {wide, wide}});
    }
  }
  return converted(values[0], wide, dtype);
}

/// A lane spoils a whole reduction, but only its own bit of a vote.
void combine_taints(const Step& step, int count) {
  const Op op = step.node().op;
  const Taint* in = step.registers().taints(step.operand(0));
  const Taint any = *std::max_element(in, in + count);
  Taint marks = 0;
  for (int lane = 0; lane < count; ++lane) marks |= in[lane] != 0 ? only(lane / 8) : 0;
  for (int lane = 0; lane < count; ++lane) {
    const bool is_spoilt = op == Op::subgroup_reduce || (op == Op::match && in[lane] != 0);
    step.registers().taints(step.instruction.result)[lane] =
        remarked(any, is_spoilt ? all_bytes(step.node().type.dtype) : marks);
  }
}

}  // namespace

void cross_lanes(const Step& step) {
  const Op op = step.node().op;
  if (ir::is_shuffle(op)) return shuffle(step);
  const int count = std::popcount(step.lanes);
  if (op == Op::match) {
    for (int lane = 0; lane < count; ++lane)
      step.out()[lane] = step.lanes_that_hold(step.in(0)[lane]);
  } else {
    std::fill_n(step.out(), count, op == Op::ballot ? step.lanes_that_hold(1) : reduce(step));
  }
  if (step.registers().has_taints()) combine_taints(step, count);
}

}  // namespace lanewise::check
