#pragma once

#include <map>
#include <optional>

#include "tiles/workspace.h"

namespace lanewise::tiles_internal {

/// Brings each factor to its home, and issues the products.
class Multiplier {
 public:
  /// It allocates the operands and accumulators that no variable holds, outside all loops.
  Multiplier(Replay& replay, Workspace& workspace, CrewBarrier& barrier);

  /// Prepares a tile that has just been made, if it is a factor whose site is its own node.
  void prepare_as_factor(Id tile);
  /// Waits for the factors that are on their way to shared memory. It must come before control
  /// flow.
  void finish_loads();
  /// Says where a pipelined factor is in the current step.
  void place(int factor, const SharedTile& tile);

  /// Prepares the operands that are computed, and sets the accumulator to the addend.
  void prepare(const Product& product);
  /// Starts the product, which may be asynchronous.
  void issue(const Product& product);
  Fragments& accumulator(const Product& product) const;

 private:
  void prepare_factor(int position);
  void stage(const Factor& factor, const SharedTile& tile);

  Replay& replay_;
  const Program& program_;
  const Plan& plan_;
  Workspace& workspace_;
  CrewBarrier& barrier_;
  std::map<int, SharedTile> shared_;  // By factor, as is the next.
  std::map<int, std::shared_ptr<Storage>> held_;
  bool is_loading_ = false;
  bool has_waited_ = false;  // For all earlier products, since the last `finish_loads`.
};

}  // namespace lanewise::tiles_internal
