#pragma once

#include <span>
#include <vector>

#include "tiles/plan.h"

namespace lanewise::tiles_internal {

/// Copies the thread-level code of a recorded kernel into the current trace. A copy of a `Replay`
/// knows the values that the original has made so far, and goes on by itself.
class Replay {
 public:
  Replay(const Program& program, const Plan& plan);
  Replay(const Replay&) = default;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  const Program& program() const { return program_; }
  const Plan& plan() const { return plan_; }

  /// The new value of a node that is not a tile.
  Val scalar(Id id) const;
  void define(Id id, const Val& value) { new_ids_[id] = trace_.unwrap(value); }

  /// Adds a copy of a node, without its regions, and gives that.
  Id copy(Id id);
  virtual void run(std::span<const Id> nodes);

 protected:
  /// Copies a node, and runs the regions in it.
  virtual void visit(Id id);

  const Program& program_;
  const Plan& plan_;
  dsl::Trace& trace_;

 private:
  std::vector<Id> new_ids_;
};

/// While it is alive, new nodes and errors belong to the author's line of a recorded node.
class AtLineOf {
 public:
  explicit AtLineOf(const ir::Node& node);
  AtLineOf(const AtLineOf&) = delete;
  AtLineOf& operator=(const AtLineOf&) = delete;
  ~AtLineOf();

 private:
  dsl::Trace& trace_;
  int outer_origin_;
  bool kept_origin_;
};

}  // namespace lanewise::tiles_internal
