#pragma once

#include <vector>

#include "tiles/program.h"

namespace lanewise::tiles_internal {

/// Finds what may differ between the threads of a group. The rest of a kernel with tiles is the
/// group's own code, as all of a Triton kernel is.
class Divergence {
 public:
  explicit Divergence(const Program& program);

  /// Whether it is a store, an atomic or a message that all threads would run with the same
  /// operands. The layer chooses their number, so it runs such a statement once.
  bool runs_once(Id id) const;
  /// Rejects a tile op that some threads may skip, or whose scalars may differ between threads.
  void check_tile_ops() const;

 private:
  void visit(Id id);
  /// The node that makes an operand of this one differ, or makes some threads skip it.
  Id cause_for(Id id) const;
  void mark(Id& known, Id cause);

  const Program& program_;
  // Each has a node that is the cause, or `no_id`.
  std::vector<Id> values_;
  std::vector<Id> controls_;  // For the code in a branch or a loop.
  Id early_return_ = no_id;
  Id after_return_ = no_id;  // The nodes past this one may run after some threads have returned.
  bool has_changed_ = true;
};

}  // namespace lanewise::tiles_internal
