#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "ir/passes/passes.h"

namespace lanewise::ir {
namespace {

/// The first and last stretch between outermost barriers in which an array is used, and the
/// alignment that those uses need.
struct Lifetime {
  int first = INT32_MAX;
  int last = -1;
  int alignment = max_alignment;

  bool is_used() const { return last >= 0; }
  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

std::vector<Lifetime> find_lifetimes(const Function& function) {
  std::vector<Lifetime> lifetimes(function.signature.symbols.size());
  int stretch = 0;
  for (const Id outermost : function.body) {
    if (function[outermost].op == Op::barrier) ++stretch;
    walk(function, outermost, [&](Id id) {
      const Op op = function[id].op;
      for (const MemoryUse& use : memory_uses(function[id])) {
        Lifetime& lifetime = lifetimes[use.symbol];
        // A barrier does not end what goes on in the background.
        const bool lasts = op >= Op::multiply_async;
        lifetime.first = lasts ? 0 : std::min(lifetime.first, stretch);
        lifetime.last = lasts ? INT32_MAX : std::max(lifetime.last, stretch);
        const bool has_panels =
            op == Op::multiply_async || op == Op::load_box || op == Op::store_box;
        if (has_panels && use.symbol != function[id].attributes.barrier)
          lifetime.alignment = panel_alignment;
      }
    });
  }
  return lifetimes;
}

}  // namespace

Function place_shared(Function function) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(function);
  std::vector<Symbol>& symbols = function.signature.symbols;
  const auto end_of = [](const Symbol& symbol) {
    return static_cast<int>(round_up(symbol.offset + symbol.bytes(), max_alignment));
  };
  int total = 0;
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].kind != SymbolKind::shared_array || !lifetimes[i].is_used()) continue;
    symbols[i].offset = 0;
    for (size_t j = 0; j < i; ++j) {
      if (symbols[j].kind == SymbolKind::shared_array && lifetimes[i].overlaps(lifetimes[j])) {
        symbols[i].offset = std::max(symbols[i].offset, end_of(symbols[j]));
      }
    }
    symbols[i].offset = static_cast<int>(round_up(symbols[i].offset, lifetimes[i].alignment));
    total = std::max(total, end_of(symbols[i]));
  }
  for (Symbol& symbol : symbols) {
    if (symbol.is_dynamic()) symbol.offset = total;
  }
  function.signature.shared_bytes = total;
  return function;
}

}  // namespace lanewise::ir
