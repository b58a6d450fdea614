#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/builder.h"

namespace lanewise::ir {

/// Copies a function through a fresh builder. A pass overrides the nodes that it changes, and
/// gets folding, value numbering and type checks of its output for free.
class Rewriter {
 public:
  explicit Rewriter(const Function& source);
  virtual ~Rewriter() = default;

  Function run();

 protected:
  /// Gives the new value of a node without regions, whose operands are new ids already.
  virtual Id rewrite(Node node, Id /*old*/) { return builder_.add(std::move(node)); }
  virtual void copy_region(std::span<const Id> region);

  /// Copies one node with all that is nested in it.
  void copy(Id old);
  /// The new id of a value that has been copied, or of a leaf.
  Id mapped(Id old);

  const Function& source() const { return source_; }
  Builder& builder() { return builder_; }

 private:
  const Function& source_;
  Builder builder_;
  std::vector<Id> new_ids_;
};

/// Runs a `Rewriter` whose `rewrite` is `rule`.
Function rewrite_nodes(const Function& source, const std::function<Id(Builder&, Node)>& rule);

}  // namespace lanewise::ir
