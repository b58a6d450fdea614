#include "ir/passes/passes.h"
#include "ir/verify.h"

namespace lanewise::ir {
namespace {

template <Function (*Run)(const Function&)>
Function for_any_target(const Function& function, const Target& /*target*/) {
  return Run(function);
}

Function clean(const Function& function, const Target& target) {
  return order_nodes(remove_dead_code(function), target);
}

}  // namespace

std::vector<Pass> lowering_passes(const Target& target) {
  std::vector<Pass> passes{{"expand-messages", for_any_target<expand_messages>},
                           {"expand-ops", expand_ops},
                           {"widen-narrow-types", widen_narrow_types}};
  if (target.language == SourceLanguage::llvm) {
    passes.push_back({"flatten-exits", for_any_target<flatten_exits>});
    passes.push_back({"interleave-private-arrays", for_any_target<interleave_private_arrays>});
  } else {
    passes.push_back({"split-vectors", for_any_target<split_vectors>});
  }
  passes.push_back({"clean", clean});
  return passes;
}

Function prepare(const Function& traced, const Target& target) {
  Function function = place_shared(clean(traced, target));
  verify(function, target);
  return function;
}

Function lower(Function prepared, const Target& target) {
  for (const Pass& pass : lowering_passes(target)) prepared = pass.run(prepared, target);
  return prepared;
}

}  // namespace lanewise::ir
