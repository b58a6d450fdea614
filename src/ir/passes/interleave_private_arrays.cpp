#include "base/arithmetic.h"
#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

Id interleave_access(Builder& b, const Node& node, int64_t threads) {
  const Type type = b.type_of(node.operands[2]);
  const Id thread = b.cast(b.leaf(Op::thread_id, i32), b.type_of(node.operands[0]).dtype);
  std::vector<Id> elements;
  for (int i = 0; i < type.width; ++i) {
    const Id row = b.apply_with(Op::mul, b.apply_with(Op::add, node.operands[0], i), threads);
    Node element{node.op,
                 node.op == Op::load ? type.element() : Type{},
                 {b.apply(Op::add, {row, thread}), b.slice(node.operands[1], i),
                  b.slice(node.operands[2], i)},
                 node.attributes};
    element.attributes.alignment = size_of(type.dtype);
    elements.push_back(b.add(std::move(element)));
  }
  return node.op == Op::load ? b.pack(std::move(elements)) : no_id;
}

}  // namespace

Function interleave_private_arrays(const Function& function) {
  const int64_t threads = function.signature.max_threads;
  Function result = rewrite_nodes(function, [&](Builder& b, Node node) {
    const bool is_private =
        accesses_memory(node.op) && function.symbol_of(node).kind == SymbolKind::private_array;
    if (is_private && threads > 1) return interleave_access(b, node, threads);
    return b.add(std::move(node));
  });
  // The new arrays go after the other static ones, and so move the dynamic one.
  Signature& signature = result.signature;
  for (Symbol& symbol : signature.symbols) {
    if (symbol.kind != SymbolKind::private_array) continue;
    symbol.kind = SymbolKind::shared_array;
    symbol.count *= threads;
    symbol.offset = signature.shared_bytes;
    signature.shared_bytes += static_cast<int>(round_up(symbol.bytes(), max_alignment));
  }
  for (Symbol& symbol : signature.symbols) {
    if (symbol.is_dynamic()) symbol.offset = signature.shared_bytes;
  }
  return result;
}

}  // namespace lanewise::ir
