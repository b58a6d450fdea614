#include "ir/analysis/interface.h"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::ir {
namespace {

std::vector<Usage> find_usage(const Function& function) {
  const std::vector<Symbol>& symbols = function.signature.symbols;
  std::vector<Usage> usage(symbols.size());
  bool synchronises = false;
  walk(function, function.body, [&](Id id) {
    const Op op = function[id].op;
    synchronises = synchronises || is_atomic(op) || op == Op::fence || op == Op::barrier ||
                   op == Op::subgroup_barrier;
    if (!accesses_memory(op)) return;
    Usage& use = usage[function[id].attributes.symbol];
    use.is_read = use.is_read || (op != Op::store && op != Op::atomic_store);
    use.is_written = use.is_written || (op != Op::load && op != Op::atomic_load);
  });
  for (size_t i = 0; i < symbols.size(); ++i) {
    const bool is_aliased = std::ranges::count(symbols, symbols[i].name, &Symbol::may_alias) > 0;
    usage[i].is_exclusive =
        !is_aliased && symbols[i].may_alias.empty() && !(synchronises && usage[i].is_written);
  }
  return usage;
}

// The suffixes keep an author's names apart from each other and from every keyword.
std::string slot_name(const Symbol& symbol, Op source, int axis) {
  if (source == Op::scalar) return symbol.name + "_value";
  return fmt::format("{}_{}{}", symbol.name, info(source).name, axis);
}

}  // namespace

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

Interface interface_of(const Function& function) {
  Interface result{.usage = find_usage(function)};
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
