#include "backends/check/memory.h"

#include <algorithm>

#include "backends/check/accessor.h"
#include "backends/check/compute.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"

namespace lanewise::check {
namespace {

using ir::Op;

/// The elements that a load or a store moves.
class Mask {
 public:
  explicit Mask(const Step& step)
      : bits_(step.in(1)),
        width_(step.operand(2).type.width),
        row_(step.stride()),
        stride_(step.operand(1).type.width == 1 ? 0 : step.stride()) {
    expect_specified(step, step.operand(1), step.lanes, "makes a mask of it");
    for (const int lane : EachLane{step.lanes}) lanes_ |= first(lane) < width_ ? only(lane) : 0;
  }

  /// Those that move anything.
  Lanes lanes() const { return lanes_; }
  bool holds(int lane, int element) const { return bits_[element * stride_ + lane] != 0; }

  int first(int lane) const {
    int element = 0;
    while (element < width_ && !holds(lane, element)) ++element;
    return element;
  }

  int last(int lane) const {
    int element = width_ - 1;
    while (!holds(lane, element)) --element;
    return element;
  }

  /// Calls `visit(lane, element, position in the value's rows)` for each element that moves.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const int lane : EachLane{lanes_}) {
      for (int element = 0; element < width_; ++element) {
        if (holds(lane, element)) visit(lane, element, element * row_ + lane);
      }
    }
  }

 private:
  const uint64_t* bits_;
  int width_;
  int row_;
  int stride_;
  Lanes lanes_ = 0;
};

/// What an atomic writes over `old`, if it writes.
std::optional<uint64_t> updated(const Step& step, DType dtype, int lane, uint64_t old) {
  const ir::Node& node = step.node();
  switch (node.op) {
    case Op::atomic_load: return std::nullopt;
    case Op::atomic_compare_exchange:
      return old == step.in(1)[lane] ? std::optional(step.in(2)[lane]) : std::nullopt;
    case Op::atomic_combine:
      return ir::evaluate(ir::op_of(node.attributes.combine), dtype,
                          {{old, step.in(1)[lane]}, {dtype, dtype}});
    default: return step.in(1)[lane];
  }
}

DType dtype_of_array(const Step& step) {
  return step.run.program.function.symbol_of(step.node()).dtype;
}

void synchronise(const Step& step, const Accessor& accessor, int lane, bool writes) {
  const ir::Node& node = step.node();
  const bool is_view = accessor.symbol().kind == ir::SymbolKind::view;
  Released& released =
      (is_view ? step.run.released : step.group.released)[accessor.address_of(lane, 0)];
  // An update carries the earlier releases on, and a store ends them.
  if (node.op == Op::atomic_store) released = {};
  step.group.ordering.read(step.thread(lane), released, node.attributes);
  if (writes) step.group.ordering.write(step.thread(lane), released, node.attributes);
}

void note_poll(const Step& step, const Accessor& accessor, int lane, uint64_t bits) {
  constexpr size_t max_polls = 4096;  // A group that waits for more is woken by any change.
  const Poll poll{step.actor(lane), accessor.index_of(lane, 0), accessor.address_of(lane, 0),
                  step.node().type.bytes(), bits};
  const std::vector<Loop>& loops = step.run.program.loops;
  for (int loop = step.instruction.loop; loop >= 0; loop = loops[loop].outer) {
    if (loops[loop].node->op == Op::range) continue;
    LoopProgress& progress = step.subgroup.loops[loop];
    progress.latest_poll = poll;
    if (progress.polls.size() < max_polls) progress.polls.push_back(poll);
  }
}

template <class Bits>
void access_in_lane(const Step& step, Accessor& accessor, int lane) {
  const ir::Node& node = step.node();
  accessor.check_place(lane, 0, 0);
  const uint64_t old = accessor.read<Bits>(lane, 0);
  const std::optional<uint64_t> bits = updated(step, accessor.symbol().dtype, lane, old);
  accessor.note(lane, 0, bits.has_value());
  if (node.op != Op::atomic_store) {
    const Taint taint = accessor.taint_of<Bits>(lane, 0);
    if (taint != 0 && node.op != Op::atomic_exchange) report_taint(step, lane, taint, "");
    step.out()[lane] = old;
    if (step.registers().has_taints())
      step.registers().taints(step.instruction.result)[lane] = taint;
    if (step.instruction.is_used && bits.value_or(old) == old) note_poll(step, accessor, lane, old);
  }
  if (step.run.program.has_ordering) synchronise(step, accessor, lane, bits.has_value());
  if (bits) accessor.write(lane, 0, static_cast<Bits>(*bits), 0);
}

template <class Bits>
void store(const Step& step, const Mask& mask, Accessor& accessor) {
  const uint64_t* values = step.in(2);
  const Taint* taints =
      step.registers().has_taints() ? step.registers().taints(step.operand(2)) : nullptr;
  mask.for_each([&](int lane, int element, int at) {
    accessor.note(lane, element, true);
    accessor.write(lane, element, static_cast<Bits>(values[at]),
                   taints != nullptr ? taints[at] : 0);
  });
}

template <class Bits>
void load(const Step& step, const Mask& mask, Accessor& accessor) {
  Registers& registers = step.registers();
  uint64_t* values = step.out();
  const uint64_t highest = all_ones(step.node().type.dtype);  // Any byte but 0 is a true bool.
  assign(step, step.instruction.result, step.operand(2));
  mask.for_each([&](int lane, int element, int at) {
    accessor.note(lane, element, false);
    values[at] = std::min<uint64_t>(accessor.read<Bits>(lane, element), highest);
    const Taint taint = accessor.taint_of<Bits>(lane, element);
    // Zeros make a run repeatable, and are the least likely to cause a second fault.
    for (const int byte : EachLane{taint & byte_marks})
      values[at] &= ~(uint64_t{0xff} << (8 * byte));
    if (registers.has_taints()) registers.taints(step.instruction.result)[at] = taint;
  });
}

/// Calls `use` with a value of the unsigned type that is as large as `dtype`.
template <class Use>
void with_bits_of(DType dtype, const Use& use) {
  switch (size_of(dtype)) {
    case 1: return use(uint8_t{});
    case 2: return use(uint16_t{});
    case 4: return use(uint32_t{});
    default: return use(uint64_t{});
  }
}

}  // namespace

void move_values(const Step& step) {
  const DType dtype = step.operand(2).type.dtype;
  const Mask mask(step);
  Accessor accessor(step, dtype, mask.lanes());
  for (const int lane : EachLane{mask.lanes()}) {
    accessor.check_place(lane, mask.first(lane), mask.last(lane));
  }
  with_bits_of(dtype, [&]<class Bits>(Bits) {
    (step.node().op == Op::store ? store<Bits> : load<Bits>)(step, mask, accessor);
  });
}

void access_atomically(const Step& step) {
  Accessor accessor(step, dtype_of_array(step), step.lanes);
  for (size_t i = 1; i < step.node().operands.size(); ++i) {
    expect_specified(step, step.operand(i), step.lanes, "passes it to an atomic");
  }
  const uint64_t changes = step.run.changes;
  for (Lanes rest = step.lanes; rest != 0;) {
    const int lane = step.run.schedule.is_reversed ? highest(rest) : lowest(rest);
    with_bits_of(accessor.symbol().dtype,
                 [&]<class Bits>(Bits) { access_in_lane<Bits>(step, accessor, lane); });
    rest &= ~only(lane);
  }
  // One that changes memory is seldom a wait, but can be: a semaphore takes and gives back.
  if (step.instruction.is_used && step.instruction.loop >= 0) {
    step.subgroup.turn_used += step.run.changes == changes ? 16 : 1;
  }
}

bool would_change_memory(const Step& step) {
  const Accessor accessor(step, dtype_of_array(step), step.lanes);
  for (const int lane : EachLane{step.lanes}) {
    accessor.check_place(lane, 0, 0);
    uint64_t old = 0;
    with_bits_of(accessor.symbol().dtype,
                 [&]<class Bits>(Bits) { old = accessor.read<Bits>(lane, 0); });
    if (updated(step, accessor.symbol().dtype, lane, old).value_or(old) != old) return true;
  }
  return false;
}

}  // namespace lanewise::check
