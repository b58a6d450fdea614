#include "ir/analysis/interface.h"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::ir {
namespace {

Interface find_usage(const Function& function) {
  const std::vector<Symbol>& symbols = function.signature.symbols;
  Interface found{.usage = std::vector<Usage>(symbols.size())};
  bool synchronises = false;
  walk(function, function.body, [&](Id id) {
    const Op op = function[id].op;
    synchronises = synchronises || is_atomic(op) || op == Op::fence || is_phase_op(op) ||
                   (op >= Op::subgroup_barrier && op <= Op::cluster_barrier);
    found.waits_for_earlier |= op == Op::wait_for_earlier;
    found.lets_later_start |= op == Op::let_later_start;
    for (const MemoryUse& use : memory_uses(function[id])) {
      Usage& usage = found.usage[use.symbol];
      usage.is_read |= use.reads;
      usage.is_written |= use.writes;
      usage.is_read_early |= use.reads && !found.waits_for_earlier;
    }
  });
  for (size_t i = 0; i < symbols.size(); ++i) {
    Usage& usage = found.usage[i];
    // An earlier launch may still be writing it, so its loads must stay after the wait.
    const bool is_awaited = found.waits_for_earlier && !usage.is_read_early;
    usage.is_exclusive = !function.signature.is_aliased(symbols[i]) && !is_awaited &&
                         !(synchronises && usage.is_written);
  }
  return found;
}

// The suffixes keep an author's names apart from each other and from every keyword.
std::string slot_name(const Symbol& symbol, Op source, int axis) {
  if (source == Op::scalar) return symbol.name + "_value";
  return fmt::format("{}_{}{}", symbol.name, info(source).name, axis);
}

}  // namespace

std::string tensor_map_name(const Signature& signature, int box) {
  return fmt::format("{}_map{}", signature.symbols[signature.boxes[box].view].name, box);
}

std::vector<Id> used_leaves(const Function& function) {
  std::vector<Id> leaves;
  walk(function, function.body, [&](Id id) {
    for (const Id operand : function[id].operands) {
      if (info(function[operand].op).effect == Effect::leaf) leaves.push_back(operand);
    }
  });
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  return leaves;
}

const Slot& Interface::slot_of(const Node& leaf) const {
  return *std::ranges::find_if(slots, [&](const Slot& slot) {
    return slot.source == leaf.op && slot.symbol == leaf.attributes.symbol &&
           slot.axis == leaf.attributes.axis;
  });
}

std::span<const Slot> Interface::pointers() const {
  return std::span(slots).first(std::ranges::count_if(slots, &Slot::is_pointer));
}

Interface interface_of(const Function& function) {
  Interface result = find_usage(function);
  const std::vector<Symbol>& symbols = function.signature.symbols;
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].kind != SymbolKind::view) continue;
    result.slots.push_back({.symbol = static_cast<int>(i),
                            .dtype = symbols[i].dtype,
                            .size = sizeof(void*),
                            .name = symbols[i].name + "_data"});
  }
  for (const Id id : used_leaves(function)) {
    const Node& leaf = function[id];
    if (!is_argument(leaf.op)) continue;
    const int axis = leaf.attributes.axis;
    result.slots.push_back({.symbol = leaf.attributes.symbol,
                            .source = leaf.op,
                            .axis = axis,
                            .dtype = leaf.type.dtype,
                            .size = leaf.type.bytes(),
                            .name = slot_name(function.symbol_of(leaf), leaf.op, axis)});
  }
  for (int i = 0; i < std::ssize(function.signature.boxes); ++i) {
    const int view = function.signature.boxes[i].view;
    result.slots.push_back({.symbol = view,
                            .source = Op::load_box,
                            .axis = i,
                            .size = tensor_map_bytes,
                            .name = tensor_map_name(function.signature, i)});
  }
  std::ranges::sort(result.slots, {}, [](const Slot& slot) {
    return std::tuple(!slot.is_pointer(), slot.symbol, slot.source, slot.axis);
  });
  for (Slot& slot : result.slots) {
    slot.offset = static_cast<int>(round_up(result.argument_bytes, slot.size));
    result.argument_bytes = slot.offset + slot.size;
  }
  return result;
}

}  // namespace lanewise::ir
