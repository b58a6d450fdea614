#pragma once

#include "tiles/distribution.h"

// Moves a patch between registers and one row of a view, with the bounds handled.

namespace lanewise::tiles_internal {

/// One row of a tile in memory.
struct Line {
  SourceRow row;
  Val first;  ///< The view's column at which the tile starts.
  int columns;
  bool may_start_before;
  bool is_aligned;  ///< Whether `first` is a multiple of a run, as far as the view is aligned.
};

/// Elements outside the view, and padding, read as zero.
Val read_patch(const Line& line, const Patch& patch, CacheHint cache);
/// `mask` is a bool, or one for each column.
void write_patch(const Line& line, const Patch& patch, const Val& values, const Val& mask);
void add_patch_atomically(const Line& line, const Patch& patch, const Val& values, const Val& mask);

}  // namespace lanewise::tiles_internal
