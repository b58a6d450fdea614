#pragma once

#include <functional>

#include <lanewise/dsl/val.h>

namespace [[gnu::visibility("default")]] lanewise {

/// How a grid walks a flat array. A group takes one tile of group_size * width * steps elements at
/// a time, so any number of groups covers the array, and one for each tile is the fastest.
struct StreamShape {
  int width = 1;  ///< Consecutive elements that a thread handles at once.
  int steps = 1;  ///< Chunks that a thread handles in one tile.

  bool operator==(const StreamShape&) const = default;
};

/// Covers 0 to `count`, which is of the index type, with calls `body(index, width)`. Each is for a
/// whole chunk at a multiple of `shape.width`, or for one of the elements that are left over.
void for_each_chunk(const Val& count, const StreamShape& shape,
                    const std::function<void(const Val& index, int width)>& body,
                    SourceLocation where = SourceLocation::here());

}  // namespace lanewise
