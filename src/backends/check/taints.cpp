#include "backends/check/taints.h"

#include <algorithm>

#include "backends/check/report.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

using ir::Op;

/// The marks that survive an `and` or an `or`: a byte of the other operand may settle the result.
Taint undecided(Op op, DType dtype, Taint marks, uint64_t other, Taint other_marks) {
  const uint64_t open_bits = (op == Op::bit_and ? other : ~other) & all_ones(dtype);
  for (int byte = 0; byte < size_of(dtype); ++byte) {
    if (((open_bits >> (8 * byte)) & 0xff) == 0) marks &= other_marks | ~only(byte);
  }
  return marks & byte_marks;
}

/// The marks after a shift by a specified count.
Taint shifted(Op op, DType dtype, Taint marks, uint64_t count) {
  uint64_t bits = 0;
  for (const int byte : EachLane{marks & byte_marks}) bits |= uint64_t{0xff} << (8 * byte);
  bits = *ir::evaluate(op, dtype, {{bits, count}, {dtype, dtype}});
  marks = 0;
  for (int byte = 0; bits != 0; ++byte, bits >>= 8) marks |= (bits & 0xff) != 0 ? only(byte) : 0;
  return marks;
}

Taint elementwise_taint(const Step& step, int at) {
  std::array<Taint, 3> in{};
  for (size_t i = 0; i < step.instruction.operands.size(); ++i) {
    in[i] = step.registers().taints(step.operand(i))[at];
  }
  const Taint any = std::max({in[0], in[1], in[2]});
  if (any == 0) return 0;
  const Op op = step.node().op;
  const DType dtype = step.node().type.dtype;
  const DType from = step.operand(0).type.dtype;
  if (op == Op::select && in[0] == 0) return in[step.in(0)[at] != 0 ? 1 : 2];
  if (op == Op::bit_and || op == Op::bit_or) {
    return remarked(any, undecided(op, dtype, in[0], step.in(1)[at], in[1]) |
                             undecided(op, dtype, in[1], step.in(0)[at], in[0]));
  }
  if ((op == Op::shl || op == Op::shr) && in[1] == 0) {
    return remarked(any, shifted(op, dtype, any, step.in(1)[at]));
  }
  if (op == Op::byte_permute && in[2] == 0) {
    const Lanes bytes = (in[0] & 0xf) | (in[1] & 0xf) << 4;
    Taint marks = 0;
    for (int i = 0; i < 4; ++i)
      marks |= has(bytes, static_cast<int>(step.in(2)[at] >> (4 * i)) & 7) ? only(i) : 0;
    return remarked(any, marks);
  }
  const bool keeps_bytes = op == Op::cast && is_integer(dtype) && is_integer(from) &&
                           (size_of(dtype) <= size_of(from) || is_unsigned_integer(from));
  return remarked(any, all_bytes(dtype) & (keeps_bytes ? any : byte_marks));
}

Taint bitcast_taint(const Step& step, int element, int lane) {
  const int from_size = size_of(step.operand(0).type.dtype);
  const int size = size_of(step.node().type.dtype);
  const Taint* in = step.registers().taints(step.operand(0)) + lane;
  Taint result = 0;
  for (int byte = 0; byte < size; ++byte) {
    const int at = element * size + byte;
    const Taint taint = in[at / from_size * step.stride()];
    if (has(taint, at % from_size)) result = remarked(taint, (result & byte_marks) | only(byte));
  }
  return result;
}

}  // namespace

Taint new_source(const Step& step, int lane, std::string place, int symbol) {
  constexpr size_t max_sources = 1 << 22;
  std::vector<Source>& sources = step.group.cluster[0].sources;
  if (sources.size() < max_sources) sources.push_back({step.actor(lane), std::move(place), symbol});
  step.registers().keep_taints();
  return static_cast<Taint>(sources.size() - 1) << 8;
}

void spread_taints(const Step& step) {
  Taint* out = step.registers().taints(step.instruction.result);
  for (int element = 0; element < step.node().type.width; ++element) {
    for (const int lane : EachLane{step.lanes}) {
      const int at = element * step.stride() + lane;
      out[at] = step.node().op == Op::bitcast ? bitcast_taint(step, element, lane)
                                              : elementwise_taint(step, at);
    }
  }
}

void report_taint(const Step& step, int lane, Taint taint, std::string_view use) {
  if (step.run.suspicion) return;
  const auto& [actor, place, from] = step.group.cluster[0].sources[taint >> 8];
  const ir::Node& node = *step.run.program.instructions[actor.instruction].node;
  if (from < 0) {
    Report(step.run, actor.instruction, "shuffle from a lane that does not exist")
        .add(actor, fmt::format("takes a value from lane {}", place))
        .add(step.actor(lane), use)
        .note(fmt::format("the group has {} threads, so its last subgroup is short",
                          step.run.threads))
        .raise();
  }
  const ir::Symbol& symbol = step.signature().symbols[from];
  Report report(step.run, actor.instruction, "uninitialised read of " + name_of(symbol));
  report.add(actor, fmt::format("{} {}{}, which nothing has written,", verb_of(node.op, false),
                                symbol.name, place));
  if (!use.empty()) report.add(step.actor(lane), use);
  const History* history = array_of(step.run, step.group, from).history.get();
  if (history == nullptr) report.raise();
  constexpr int64_t last_steps = 100'000;  // The value may well make a loop endless.
  step.run.step_limit = std::min(step.run.step_limit, last_steps);
  step.run.suspicion.emplace(Suspicion{history, report.error()});
}

}  // namespace lanewise::check
