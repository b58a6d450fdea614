#include "backends/check/clock.h"

#include <array>
#include <bit>

namespace lanewise::check {

/// A leaf, or a branch on the highest bit in which the keys below it differ.
struct Clock::Node {
  uint64_t key = 0;  ///< Of any leaf below.
  uint64_t bit = 0;  ///< 0 for a leaf.
  uint32_t time = 0;
  std::array<Link, 2> children;

  size_t side_of(uint64_t other) const { return (other & bit) != 0 ? 1 : 0; }
};

Clock::Clock(uint64_t key, uint32_t time)
    : root_(std::make_shared<Node>(Node{.key = key, .time = time})) {}

void Clock::join(const Clock& other) {
  root_ = joined(root_, other.root_);
  if (other.published_) published_ = joined(published_, other.published_);
}

uint32_t Clock::find(const Link& root, uint64_t key) {
  const Node* node = root.get();
  while (node != nullptr && node->bit != 0) node = node->children[node->side_of(key)].get();
  return node != nullptr && node->key == key ? node->time : 0;
}

Clock::Link Clock::joined(const Link& a, const Link& b) {
  if (a == b || !b) return a;
  if (!a) return b;
  if (a->bit < b->bit) return joined(b, a);

  Node branch{.key = a->key, .bit = std::bit_floor(a->key ^ b->key)};
  if (branch.bit > a->bit) {
    branch.children[branch.side_of(a->key)] = a;
    branch.children[branch.side_of(b->key)] = b;
    return std::make_shared<Node>(std::move(branch));
  }
  if (a->bit == 0) return a->time >= b->time ? a : b;

  branch = *a;
  if (a->bit == b->bit) {
    for (size_t side = 0; side < 2; ++side) {
      branch.children[side] = joined(a->children[side], b->children[side]);
    }
  } else {
    Link& child = branch.children[a->side_of(b->key)];
    child = joined(child, b);
  }
  // Nodes that stay shared are what keeps the next join short.
  if (branch.children == a->children) return a;
  return branch.children == b->children ? b : std::make_shared<Node>(std::move(branch));
}

}  // namespace lanewise::check
