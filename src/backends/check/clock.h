#pragma once

#include <cstdint>
#include <memory>

namespace lanewise::check {

/// A vector clock: a time for each key, and 0 for most. It is an immutable trie, so a copy is free,
/// and a join costs only as much as its clocks differ. A counter that every thread of a grid
/// acquires and releases would otherwise take quadratic time.
class Clock {
 public:
  Clock() = default;
  Clock(uint64_t key, uint32_t time);

  bool is_empty() const { return root_ == nullptr; }
  /// Whether one is a copy of the other. Equal clocks that were made apart are not.
  bool is_copy_of(const Clock& other) const { return root_ == other.root_; }
  uint32_t operator[](uint64_t key) const;
  /// Takes the later time for each key.
  void join(const Clock& other) { root_ = joined(root_, other.root_); }

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  static Link joined(const Link& a, const Link& b);

  Link root_;
};

}  // namespace lanewise::check
