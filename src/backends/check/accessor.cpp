#include "backends/check/accessor.h"

#include <cstring>

#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

/// A copy of 1, 2, 4 or 8 bytes, without a call.
void move_bytes(void* to, const void* from, int size) {
  switch (size) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8);
  }
}

constexpr uint64_t all_written = 0x0101010101010101;

std::string_view advice_for_race(const Actor& a, const Actor& b, bool are_both_atomic) {
  if (are_both_atomic) return "an atomic with Scope::group is not atomic for another group";
  if (a.group != b.group) {
    return "between groups, only an atomic that is released and then acquired orders accesses";
  }
  if (a.thread / subgroup_size != b.thread / subgroup_size) return "no barrier() lies between them";
  return "lanes do not run in lockstep, and no subgroup_barrier() lies between them";
}

}  // namespace

Accessor::Accessor(const Step& step, DType moved, Lanes active)
    : step_(step),
      symbol_(step.run.program.function.symbol_of(step.node())),
      array_(array_of(step.run, step.group, step.node().attributes.symbol)),
      element_size_(size_of(symbol_.dtype)),
      size_(size_of(moved)),
      covered_(size_ / element_size_),
      first_axis_(step.node().operands.size()) {
  expect_specified(step, step.operand(0), active, "makes an index of it");
}

int64_t Accessor::signed_operand(size_t i, int lane) const {
  const uint64_t bits = step_.in(i)[lane];
  return step_.operand(i).type.dtype == i32 ? static_cast<int32_t>(bits)
                                            : static_cast<int64_t>(bits);
}

bool Accessor::is_in_bounds(int lane, int element) const {
  const int64_t before = int64_t{element} * covered_;
  const int64_t last = before + covered_ - 1;
  const auto is_within = [&](int64_t index, int64_t low, int64_t high) {
    return index >= low - before && index <= high - last;
  };
  const size_t end = step_.instruction.operands.size();
  for (size_t i = first_axis_; i < end; i += 2) {
    const int64_t position = signed_operand(i, lane);
    const int64_t extent = signed_operand(i + 1, lane);
    const bool fits =
        i + 2 < end ? position >= 0 && position < extent : is_within(position, 0, extent - 1);
    if (!fits) return false;
  }
  return is_within(signed_operand(0, lane), array_.lowest, array_.highest);
}

void Accessor::check_place(int lane, int first, int last) const {
  if (!is_in_bounds(lane, first)) report_bounds(lane, first);
  if (last != first && !is_in_bounds(lane, last)) report_bounds(lane, last);
  const int alignment = step_.node().attributes.alignment;
  if (alignment <= element_size_ || (index_of(lane, 0) * element_size_ & (alignment - 1)) == 0)
    return;
  Report(step_.run, step_.position, "misaligned access to " + name_of(symbol_))
      .add(step_.actor(lane),
           fmt::format("{} {} from {} on", verb_of(step_.node().op),
                       ir::to_string(step_.operand(2).type), element_name(lane, 0)))
      .note(fmt::format("it moves in pieces of {} bytes, so its index must be a multiple of {}, "
                        "unless it is given {{.aligned = false}}",
                        alignment, alignment / element_size_))
      .raise();
}

void Accessor::note(int lane, int element, bool writes) const {
  if (!array_.history) return;
  const Ordering& ordering = step_.group.ordering;
  const Stamp stamp{step_.group.id,   ordering.now(),
                    only(lane),       static_cast<uint32_t>(step_.subgroup.index),
                    writes ? 1U : 0U, static_cast<uint32_t>(step_.position)};
  const int64_t first = index_of(lane, element) - array_.lowest;
  for (int i = 0; i < covered_; ++i) {
    if (const std::optional<Stamp> earlier = array_.history->note(first + i, stamp, ordering)) {
      report_race(lane, element, *earlier);
    }
  }
}

uint64_t Accessor::read(int lane, int element) const {
  uint64_t bits = 0;
  move_bytes(&bits, address_of(lane, element), size_);
  return bits;
}

Taint Accessor::taint_of(int lane, int element) const {
  const int64_t offset = byte_offset(lane, element);
  Taint marks = 0;
  Taint source = 0;
  if (!array_.taints.empty()) {
    for (int byte = 0; byte < size_; ++byte) {
      const Taint taint = array_.taints[offset + byte];
      marks |= taint != 0 ? only(byte) : 0;
      source = std::max(source, taint & ~byte_marks);
    }
  } else if (array_.written != nullptr) {
    uint64_t flags = all_written;
    move_bytes(&flags, array_.written + offset, size_);
    if (flags == all_written) return 0;
    for (int byte = 0; byte < size_; ++byte)
      marks |= array_.written[offset + byte] == 0 ? only(byte) : 0;
  }
  if (marks == 0) return 0;
  step_.registers().keep_taints();
  return marks | (source != 0 ? source : new_source(step_, lane, index_of(lane, element)));
}

void Accessor::write(int lane, int element, uint64_t bits, Taint taint) const {
  const int64_t offset = byte_offset(lane, element);
  if (!array_.taints.empty()) {
    for (int byte = 0; byte < size_; ++byte)
      array_.taints[offset + byte] = has(taint, byte) ? taint : 0;
  } else if (taint != 0) {
    report_taint(step_, lane, taint, "stores it to " + element_name(lane, element));
  } else if (array_.written != nullptr) {
    move_bytes(array_.written + offset, &all_written, size_);
  }
  step_.run.changes += read(lane, element) != bits ? 1 : 0;
  move_bytes(array_.data + offset, &bits, size_);
}

std::string Accessor::element_name(int lane, int element) const {
  const size_t end = step_.instruction.operands.size();
  std::string outer;
  for (size_t i = first_axis_; i + 2 < end; i += 2)
    outer += fmt::format("{}, ", signed_operand(i, lane));
  const Int128 first = signed_operand(end > first_axis_ ? end - 2 : 0, lane);
  return fmt::format("{}[{}{}]", symbol_.name, outer, first + element * covered_);
}

void Accessor::report_bounds(int lane, int element) const {
  Dims shape;
  for (size_t i = first_axis_ + 1; i < step_.instruction.operands.size(); i += 2) {
    shape.push_back(signed_operand(i, lane));
  }
  if (shape.empty()) shape.push_back(array_.highest - array_.lowest + 1);
  Report(step_.run, step_.position, "out-of-bounds access to " + name_of(symbol_))
      .add(step_.actor(lane),
           fmt::format("{} {}", verb_of(step_.node().op), element_name(lane, element)))
      .note(fmt::format("its shape is {}", shape))
      .raise();
}

void Accessor::report_race(int lane, int element, const Stamp& earlier) const {
  // The accesses are given in the order of the source, which does not depend on the schedule.
  Actor first = actor_of(earlier);
  Actor second = step_.actor(lane);
  if (second.instruction < first.instruction) std::swap(first, second);
  const auto op_of = [&](const Actor& actor) {
    return step_.run.program.instructions[actor.instruction].node->op;
  };
  const std::string name = element_name(lane, element);
  Report report(step_.run, second.instruction, "data race on " + name_of(symbol_));
  for (const Actor& actor : {first, second}) {
    report.add(actor, fmt::format("{} {}", verb_of(op_of(actor)), name));
  }
  report
      .note(advice_for_race(first, second,
                            ir::is_atomic(op_of(first)) && ir::is_atomic(op_of(second))))
      .raise();
}

}  // namespace lanewise::check
