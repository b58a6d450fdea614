#pragma once

#include <functional>
#include <vector>

#include <lanewise/tiles.h>

#include "ir/function.h"
#include "tiles/flop_count.h"

namespace lanewise::tiles_internal {

/// The author's call of `tiles::configure`.
struct Overrides : tiles::Options {
  int origin = -1;
};

/// What a trace records besides its nodes.
struct Extras {
  Overrides overrides;
  FlopCount flops;
  std::vector<std::function<void(const Fragments&)>> bodies;  ///< Of `tiles::with_fragments`.
};

/// Plans a kernel that has tile ops, and traces it again as thread-level code.
ir::Function expand_tiles(const ir::Function& traced, const Extras& extras, const Target& target);

}  // namespace lanewise::tiles_internal
