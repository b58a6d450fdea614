#include "backends/check/accessor.h"

#include <algorithm>

#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {

Accessor::Accessor(const Step& step, size_t place, Lanes active)
    : Accessor(step, step.signature().symbols[step.instruction.places[place].symbol].dtype, active,
               place) {}

Accessor::Accessor(const Step& step, DType moved, Lanes active, size_t place)
    : step_(step),
      place_(step.instruction.places[place]),
      symbol_(step.signature().symbols[place_.symbol]),
      array_(array_of(step.run, step.group, place_.symbol)),
      element_size_(size_of(symbol_.dtype)),
      covered_(size_of(moved) >> ceil_log2(element_size_)),
      piece_(std::max(place_.alignment >> ceil_log2(element_size_), 1)),
      first_thread_(step.thread(0)),
      stamp_(step.stamp(0)),
      indices_(signed_operand(place_.index)) {
  expect_specified(step, step.operand(place_.index), active, "makes an index of it");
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
  const size_t end = place_.end_of_axes;
  for (size_t i = place_.first_axis; i < end; i += 2) {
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
  return marks |
         (source != 0 ? source : new_source(step_, lane, subscript(lane, element), place_.symbol));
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
  const size_t end = place_.end_of_axes;
  std::string outer;
  for (size_t i = place_.first_axis; i + 2 < end; i += 2)
    outer += fmt::format("{}, ", signed_operand(i)[lane]);
  const int64_t first = signed_operand(end > place_.first_axis ? end - 2 : place_.index)[lane];
  return fmt::format("[{}{}]", outer, first + element * covered_);
}

void Accessor::report_bounds(int lane, int element) const {
  Dims shape;
  for (size_t i = place_.first_axis + 1; i < place_.end_of_axes; i += 2) {
    shape.push_back(signed_operand(i)[lane]);
  }
  if (shape.empty()) shape.push_back(array_.highest - array_.lowest + 1);
  Report(step_.run, step_.position, "out-of-bounds access to " + name_of(symbol_))
      .add(step_.actor(lane), fmt::format("{} {}", verb_of(step_.node().op, place_.writes),
                                          symbol_.name + subscript(lane, element)))
      .note(fmt::format("its shape is {}", shape))
      .raise();
}

void Accessor::report_alignment(int lane) const {
  const ir::Op op = step_.node().op;
  const bool is_plain = ir::accesses_memory(op);
  const std::string start = symbol_.name + subscript(lane, 0);
  const std::string moved =
      is_plain ? fmt::format("{} from {} on", ir::to_string(step_.operand(2).type), start) : start;
  Report(step_.run, step_.position, "misaligned access to " + name_of(symbol_))
      .add(step_.actor(lane), fmt::format("{} {}", verb_of(op, place_.writes), moved))
      .note(
          fmt::format("it moves in pieces of {} bytes, so it must start a multiple of {} elements "
                      "into its array{}",
                      piece_ * element_size_, piece_,
                      is_plain ? ", unless it is given {.aligned = false}" : ""))
      .raise();
}

}  // namespace lanewise::check
