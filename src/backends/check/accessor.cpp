#include "backends/check/accessor.h"

#include <algorithm>

#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

std::string_view advice_for_race(const Program& program, const Actor& a, const Actor& b,
                                 bool are_both_atomic) {
  if (are_both_atomic) return "an atomic with Scope::group is not atomic for another group";
  if (a.group != b.group) {
    return "between groups, only a release and an acquire with Scope::device order accesses";
  }
  if (program.has_atomics) return "no barrier orders them, nor a release and an acquire";
  if (a.thread / subgroup_size != b.thread / subgroup_size) return "no barrier() lies between them";
  return "no barrier() lies between them, nor the subgroup_barrier() that lanes need at least";
}

}  // namespace

Accessor::Accessor(const Step& step, DType moved, Lanes active)
    : step_(step),
      symbol_(step.run.program.function.symbol_of(step.node())),
      array_(array_of(step.run, step.group, step.node().attributes.symbol)),
      element_size_(size_of(symbol_.dtype)),
      covered_(size_of(moved) >> ceil_log2(element_size_)),
      piece_(std::max(step.node().attributes.alignment >> ceil_log2(element_size_), 1)),
      first_thread_(step.thread(0)),
      first_axis_(step.node().operands.size()),
      stamp_{.group = step.group.id,
             .subgroup = static_cast<uint32_t>(step.subgroup.index),
             .instruction = static_cast<uint32_t>(step.position)},
      indices_(signed_operand(0)) {
  expect_specified(step, step.operand(0), active, "makes an index of it");
  find_room();
}

Accessor::ByLane Accessor::signed_operand(size_t i) const {
  constexpr int64_t limit = int64_t{1} << 61;  // Out of any bounds, and safe to subtract.
  const uint64_t* bits = step_.in(i);
  const int stride = step_.stride();
  ByLane values;
  if (step_.operand(i).type.dtype == i32) {
    for (int lane = 0; lane < stride; ++lane) values[lane] = static_cast<int32_t>(bits[lane]);
  } else {
    for (int lane = 0; lane < stride; ++lane) {
      values[lane] = std::clamp(static_cast<int64_t>(bits[lane]), -limit, limit);
    }
  }
  return values;
}

void Accessor::find_room() {
  const int stride = step_.stride();
  for (int lane = 0; lane < stride; ++lane) {
    room_from_[lane] = array_.lowest - indices_[lane];
    room_to_[lane] = array_.highest + 1 - indices_[lane];
  }
  const size_t end = step_.instruction.operands.size();
  for (size_t i = first_axis_; i < end; i += 2) {
    const ByLane positions = signed_operand(i);
    const ByLane extents = signed_operand(i + 1);
    for (int lane = 0; lane < stride; ++lane) {
      if (i + 2 == end) {
        room_from_[lane] = std::max(room_from_[lane], -positions[lane]);
        room_to_[lane] = std::min(room_to_[lane], extents[lane] - positions[lane]);
      } else if (positions[lane] < 0 || positions[lane] >= extents[lane]) {
        room_to_[lane] = 0;
      }
    }
  }
}

Taint Accessor::unwritten_taint(int lane, int element) const {
  const int64_t offset = byte_offset(lane, element);
  Taint marks = 0;
  Taint source = 0;
  for (int byte = 0; byte < covered_ * element_size_; ++byte) {
    if (array_.written[offset + byte] != 0) continue;
    marks |= only(byte);
    const auto stored = array_.sources.find(offset + byte);
    if (stored != array_.sources.end()) source = stored->second;
  }
  step_.registers().keep_taints();
  return marks | (source != 0 ? source : new_source(step_, lane, subscript(lane, element)));
}

void Accessor::write_taint(int lane, int element, Taint taint) const {
  if (symbol_.kind == ir::SymbolKind::view) {
    if (step_.run.suspicion) return;
    return report_taint(step_, lane, taint,
                        "stores it to " + symbol_.name + subscript(lane, element));
  }
  for (const int byte : EachLane{taint & byte_marks}) {
    array_.written[byte_offset(lane, element) + byte] = 0;
    array_.sources[byte_offset(lane, element) + byte] = taint & ~byte_marks;
  }
}

std::string Accessor::subscript(int lane, int element) const {
  const size_t end = step_.instruction.operands.size();
  std::string outer;
  for (size_t i = first_axis_; i + 2 < end; i += 2)
    outer += fmt::format("{}, ", signed_operand(i)[lane]);
  const int64_t first = signed_operand(end > first_axis_ ? end - 2 : 0)[lane];
  return fmt::format("[{}{}]", outer, first + element * covered_);
}

void Accessor::report_bounds(int lane, int element) const {
  Dims shape;
  for (size_t i = first_axis_ + 1; i < step_.instruction.operands.size(); i += 2) {
    shape.push_back(signed_operand(i)[lane]);
  }
  if (shape.empty()) shape.push_back(array_.highest - array_.lowest + 1);
  Report(step_.run, step_.position, "out-of-bounds access to " + name_of(symbol_))
      .add(step_.actor(lane),
           fmt::format("{} {}", verb_of(step_.node().op), symbol_.name + subscript(lane, element)))
      .note(fmt::format("its shape is {}", shape))
      .raise();
}

void Accessor::report_alignment(int lane) const {
  Report(step_.run, step_.position, "misaligned access to " + name_of(symbol_))
      .add(step_.actor(lane),
           fmt::format("{} {} from {} on", verb_of(step_.node().op),
                       ir::to_string(step_.operand(2).type), symbol_.name + subscript(lane, 0)))
      .note(
          fmt::format("it moves in pieces of {} bytes, so it must start a multiple of {} elements "
                      "into its array, unless it is given {{.aligned = false}}",
                      piece_ * element_size_, piece_))
      .raise();
}

void Accessor::report_race(int lane, int element, const Stamp& earlier) const {
  // The accesses are given in the order of the source, which does not depend on the schedule.
  Actor first = actor_of(earlier);
  Actor second = step_.actor(lane);
  if (second.instruction < first.instruction) std::swap(first, second);
  const Program& program = step_.run.program;
  Report report(step_.run, second.instruction, "data race on " + name_of(symbol_));
  bool are_both_atomic = true;
  for (const Actor& actor : {first, second}) {
    const ir::Node& node = *program.instructions[actor.instruction].node;
    report.add(actor, fmt::format("{} {}{}", verb_of(node.op),
                                  program.function.symbol_of(node).name, subscript(lane, element)));
    are_both_atomic = are_both_atomic && ir::is_atomic(node.op);
  }
  std::optional<Suspicion>& suspicion = step_.run.suspicion;
  if (suspicion && suspicion->history == array_.history.get()) suspicion.reset();
  report.note(advice_for_race(program, first, second, are_both_atomic)).raise();
}

}  // namespace lanewise::check
