#pragma once

#include <map>
#include <memory>

#include <lanewise/tile/tile_writer.h>

#include "tiles/evaluator.h"

namespace lanewise::tiles_internal {

/// The tiles that the crew holds, and all that it does with them apart from products.
class Workspace {
 public:
  Workspace(Replay& replay, CrewBarrier& barrier);

  Distribution& distribution() { return *distribution_; }
  Storages& storages() { return storages_; }

  /// Runs a node that involves tiles. It emits nothing for one that is fused into its users.
  void visit(Id id);
  /// Overwrites the storage of a tile of `shape` with a node's value, cast to `dtype`.
  void assign(Storage& storage, DType dtype, Shape shape, Id value);
  /// Calls `visit` with the values of each patch of a node.
  void for_each_patch(Id id, const std::function<void(const Patch&, const Val&)>& visit);
  /// Null unless the node's value is exactly what some storage holds.
  std::shared_ptr<Storage> storage_of(Id id) const;
  void with_fragments(Id id, const std::function<void(const Fragments&)>& body);
  /// The kernel must call it before it ends.
  void finish() const;

 private:
  /// Whether all other uses of a variable's initial tile come before the variable is written.
  bool is_spent_by_first_write(Id tile, Id variable) const;
  void declare(Id variable);
  void write(Id id);
  void compute(Id id);
  void reduce(Id id);
  void transpose(Id id);
  void store_halves(Id id);
  void store(Id id);
  void store_by_tma(Id id);
  /// Fills a tile's storage from shared memory, which `fill` writes in the shape of `written`.
  void exchange(Id id, Shape written, const std::function<void(const View&)>& fill,
                bool transposes);

  Replay& replay_;
  const Program& program_;
  const Plan& plan_;
  CrewBarrier& barrier_;
  std::unique_ptr<Distribution> distribution_;
  Storages storages_;
  std::map<Id, View> exchanges_;
  std::optional<TileWriter> writer_;
};

}  // namespace lanewise::tiles_internal
