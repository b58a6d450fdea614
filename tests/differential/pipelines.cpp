#include "differential/pipelines.h"

#include "base/arithmetic.h"
#include "ir/passes/passes.h"
#include "ir/verify.h"

namespace lanewise::differential {
namespace {

using ir::Function;

Function place_apart(Function function) {
  int& total = function.signature.shared_bytes;
  for (ir::Symbol& symbol : function.signature.symbols) {
    if (symbol.kind != ir::SymbolKind::shared_array) continue;
    symbol.offset = total;
    total += static_cast<int>(round_up(symbol.bytes(), ir::max_alignment));
  }
  for (ir::Symbol& symbol : function.signature.symbols) {
    if (symbol.is_dynamic()) symbol.offset = total;
  }
  return function;
}

Function clean_without(const std::string& omitted, Function function, const Target& target) {
  if (omitted != "remove-dead-code") function = ir::remove_dead_code(function);
  return omitted == "order-nodes" ? function : ir::order_nodes(function, target);
}

}  // namespace

runtime::Pipeline no_passes() {
  return {[](const Function& traced, const Target&) { return place_apart(traced); },
          [](const Function& prepared, const Target&) { return prepared; }};
}

runtime::Pipeline all_passes_but(const std::string& omitted) {
  const auto prepare = [omitted](const Function& traced, const Target& target) {
    const auto place = omitted == "shared-overlap" ? place_apart : ir::place_shared;
    Function function = place(clean_without(omitted, traced, target));
    ir::verify(function, target);
    return function;
  };
  const auto lower = [omitted](Function function, const Target& target) {
    for (const ir::Pass& pass : ir::lowering_passes(target)) {
      if (pass.name == omitted) continue;
      function = pass.name == "clean" ? clean_without(omitted, function, target)
                                      : pass.run(function, target);
    }
    return function;
  };
  return {prepare, lower};
}

runtime::Pipeline first_passes(size_t count) {
  const auto lower = [count](Function function, const Target& target) {
    const std::vector<ir::Pass> passes = ir::lowering_passes(target);
    for (size_t i = 0; i < count; ++i) function = passes.at(i).run(function, target);
    return function;
  };
  return {ir::prepare, lower};
}

}  // namespace lanewise::differential
