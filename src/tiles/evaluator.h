#pragma once

#include <map>
#include <memory>

#include "tiles/replay.h"
#include "tiles/transfer.h"

namespace lanewise::tiles_internal {

/// The storage of each stored tile and each variable. Several nodes may share one.
using Storages = std::map<Id, std::shared_ptr<Storage>>;

/// Computes one patch of any tiles, with a node's elementwise ops applied to vectors. A result has
/// the patch's width, or is a scalar that stands for all of its columns.
class Evaluator {
 public:
  /// Without `storages`, the tiles must be `Program::is_recomputable`, and the patch may be any.
  Evaluator(const Replay& replay, const Storages* storages, const Patch& patch)
      : replay_(replay), program_(replay.program()), storages_(storages), patch_(patch) {}

  Val operator()(Id id);
  /// Computes a node even if it has storage. For a paired node, the patch is one of the tile that
  /// was split, and the result is half as wide.
  Val compute(Id id);

  /// Where the patch's row of a `load`, `store` or `atomic_add` is in memory.
  Line line_of(Id access);
  /// Runs an elementwise load or store, whose index is a tile, for each element.
  Val access_elements(Id access);

 private:
  Val operand_of(Id user, Id operand);
  Val index(const ir::Node& node) const;
  Val apply(Id id);

  const Replay& replay_;
  const Program& program_;
  const Storages* storages_;
  const Patch& patch_;
  std::map<Id, Val> known_;
};

/// Where a factor is loaded from. The rows refer to `replay`, and so must not outlive it.
TileRows rows_of(const Replay& replay, Id load);
/// The same for a load or a store that does not gather.
TileCorner corner_in_view(const Replay& replay, Id access);

}  // namespace lanewise::tiles_internal
