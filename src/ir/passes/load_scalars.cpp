#include <map>

#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

class LoadScalars : public Rewriter {
 public:
  LoadScalars(const Function& function, const std::vector<int>& symbols) : Rewriter(function) {
    Builder& b = builder();
    for (const int number : symbols) {
      Symbol& symbol = b.signature().symbols[number];
      symbol.kind = SymbolKind::view;
      symbol.access = Access::in;
      symbol.alignment = size_of(symbol.dtype);
      const Type type{symbol.dtype, 1};
      b.set_origin(symbol.origin);
      values_[number] =
          b.add({Op::load,
                 type,
                 {b.constant({i32, 1}, 0), b.constant({boolean, 1}, 1), b.constant(type, 0)},
                 {.symbol = number, .alignment = symbol.alignment}});
    }
  }

 private:
  Id rewrite(Node node, Id /*old*/) override {
    const bool is_loaded = node.op == Op::scalar && values_.contains(node.attributes.symbol);
    return is_loaded ? values_[node.attributes.symbol] : builder().add(std::move(node));
  }

  std::map<int, Id> values_;
};

}  // namespace

Function load_scalars(const Function& function, const std::vector<int>& symbols) {
  return LoadScalars(function, symbols).run();
}

}  // namespace lanewise::ir
