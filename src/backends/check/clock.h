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
  bool is_copy_of(const Clock& other) const {
    return root_ == other.root_ && published_ == other.published_;
  }
  uint32_t operator[](uint64_t key) const { return find(root_, key); }
  /// Takes the later time for each key.
  void join(const Clock& other);

  /// A second set of times, for what a proxy fence has followed. Joins carry it along.
  uint32_t published(uint64_t key) const { return find(published_, key); }
  void publish() { published_ = root_; }

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  static uint32_t find(const Link& root, uint64_t key);
  static Link joined(const Link& a, const Link& b);

  Link root_;
  Link published_;
};

}  // namespace lanewise::check
