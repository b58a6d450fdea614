#include "ir/rewriter.h"

namespace lanewise::ir {

Rewriter::Rewriter(const Function& source)
    : source_(source), builder_(source.signature, source.origins), new_ids_(source.size(), no_id) {}

Function Rewriter::run() {
  copy_region(source_.body);
  return builder_.finish();
}

void Rewriter::copy_region(std::span<const Id> region) {
  for (const Id old : region) copy(old);
}

Id Rewriter::mapped(Id old) {
  if (new_ids_[old] == no_id) new_ids_[old] = rewrite(source_[old], old);
  return new_ids_[old];
}

void Rewriter::copy(Id old) {
  const Node& original = source_[old];
  builder_.set_origin(original.origin);
  Node node{original.op, original.type, original.operands, original.attributes};
  for (Id& operand : node.operands) operand = mapped(operand);
  if (!has_regions(node.op)) {
    new_ids_[old] = rewrite(std::move(node), old);
    return;
  }
  if (node.op == Op::when) {
    if (const auto taken = builder_.function().constant(node.operands[0])) {
      return copy_region(original.regions[*taken != 0 ? 0 : 1]);
    }
  }
  new_ids_[old] = builder_.open(std::move(node));
  copy_region(original.regions[0]);
  builder_.close();
  if (!original.regions[1].empty()) {
    builder_.open_otherwise(new_ids_[old]);
    copy_region(original.regions[1]);
    builder_.close();
  }
}

Function rewrite_nodes(const Function& source, const std::function<Id(Builder&, Node)>& rule) {
  class ByRule : public Rewriter {
   public:
    ByRule(const Function& function, const std::function<Id(Builder&, Node)>& apply)
        : Rewriter(function), apply_(apply) {}

   private:
    Id rewrite(Node node, Id /*old*/) override { return apply_(builder(), std::move(node)); }

    const std::function<Id(Builder&, Node)>& apply_;
  };
  return ByRule(source, rule).run();
}

}  // namespace lanewise::ir
