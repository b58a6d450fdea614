#include "engine/prefix_tree.h"

namespace lanewise::engine {

int64_t common_prefix(std::span<const Token> a, std::span<const Token> b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

PrefixNode::~PrefixNode() {
  // A loop frees the ancestors, since recursion over a long sequence would overflow the stack.
  std::shared_ptr<PrefixNode> ancestor = unlink();
  while (ancestor.use_count() == 1) ancestor = ancestor->unlink();
}

std::shared_ptr<PrefixNode> PrefixNode::unlink() {
  if (parent_) parent_->children_.erase(place_);
  return std::move(parent_);
}

std::shared_ptr<PrefixNode> PrefixNode::child(std::span<const Token> tokens) {
  if (const auto found = children_.find(tokens); found != children_.end())
    return found->second->shared_from_this();
  auto node = std::make_shared<PrefixNode>(pages.size());
  node->place_ = children_.emplace(std::vector(tokens.begin(), tokens.end()), node.get()).first;
  node->parent_ = shared_from_this();
  return node;
}

std::pair<PrefixNode*, int64_t> PrefixNode::closest_child(std::span<const Token> tokens) const {
  // In lexicographic order, the longest common prefix is with one of the two neighbours.
  std::pair<PrefixNode*, int64_t> best{nullptr, 0};
  const auto consider = [&](Children::const_iterator neighbour) {
    const int64_t length = common_prefix(tokens, neighbour->first);
    if (length > best.second) best = {neighbour->second, length};
  };
  const auto after = children_.lower_bound(tokens);
  if (after != children_.end()) consider(after);
  if (after != children_.begin()) consider(std::prev(after));
  return best;
}

}  // namespace lanewise::engine
