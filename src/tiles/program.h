#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tiles/record.h"

namespace lanewise::tiles_internal {

/// A traced kernel with tile ops, and the questions that planning asks of
/// it. Node ids increase in program order, so an id also serves as a position.
class Program {
 public:
  explicit Program(ir::Function traced);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const ir::Function& function() const { return function_; }
  const ir::Node& operator[](Id id) const { return function_[id]; }
  Kind kind(Id id) const { return kind_of(function_[id]); }
  const ir::Symbol& symbol(Id id) const { return function_.symbol_of(function_[id]); }
  [[noreturn]] void reject(Id id, const std::string& problem) const {
    function_.reject(function_[id].origin, problem);
  }

  /// All nodes but the leaves, in program order.
  const std::vector<Id>& nodes() const { return nodes_; }
  /// A node is listed once for each time that it has this one as an operand.
  const std::vector<Id>& users(Id id) const { return users_[id]; }
  /// `no_id` unless there is exactly one.
  Id only_user(Id id) const { return users_[id].size() == 1 ? users_[id][0] : no_id; }
  /// Whether the node is a tile op, or has a tile as its value or an operand.
  bool involves_tiles(Id id) const {
    return kind(id) != Kind::none || function_[id].shape.is_tile();
  }

  /// The branch or loop directly around a node, or `no_id`.
  Id parent(Id id) const { return parents_[id]; }
  Id loop_around(Id id) const;
  /// Whether the node is nested in `owner`. Everything is nested in `no_id`.
  bool is_inside(Id id, Id owner) const;
  /// The outermost loop that is around `id` and not around `outside`, or `no_id`.
  Id loop_between(Id outside, Id id) const;
  /// Whether `a` may run before `b`, if only in an earlier round of a loop around both.
  bool may_precede(Id a, Id b) const;
  /// The last node that is nested in this one, or else itself.
  Id end_of(Id id) const { return ends_[id]; }
  bool share_region(Id a, Id b) const { return regions_[a] == regions_[b]; }

  /// Whether the kernel writes that view or array anywhere.
  bool is_written(int symbol) const { return is_written_[symbol]; }
  /// Whether a load or store has a tile in its corner.
  bool is_gathered(Id access) const;
  /// Whether any thread can compute any element of this tile at any time, from scalars, indices and
  /// views that are only read.
  bool is_recomputable(Id id) const;

  /// Whether thread-level code may run again, or in other threads, to find the addresses of a
  /// pipelined loop's loads: it has no effect, and depends on nothing that the loop's steps change.
  bool can_replay(Id id, Id loop) const;
  bool is_zeros(Id id) const;

  /// The program slice: for each node, whether the value of one of `roots`, or whether that runs,
  /// may depend on it. The search does not go past a node for which `is_cut` is true.
  std::vector<bool> slice(std::vector<Id> roots, const std::function<bool(Id)>& is_cut = {}) const;

 private:
  void index(const ir::Region& region, Id owner);

  ir::Function function_;
  std::vector<Id> nodes_;
  std::vector<std::vector<Id>> users_;
  std::vector<Id> parents_;
  std::vector<Id> ends_;
  std::vector<const ir::Region*> regions_;
  std::vector<bool> is_written_;
};

/// The arrays and views that a node touches, including those of a tile's load or store.
std::vector<ir::MemoryUse> memory_uses_of(const ir::Node& node);

}  // namespace lanewise::tiles_internal
