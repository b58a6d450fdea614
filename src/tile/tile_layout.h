#pragma once

#include <lanewise/dsl/matrix.h>
#include <lanewise/tile/shared_tile.h>

// Where the elements of a shared tile lie.

namespace lanewise::tile {

/// Rows that a subgroup holds together.
inline constexpr int band_rows = 16;
/// The rows and the columns of a block.
inline constexpr int block_size = 8;
/// What a thread moves at once.
inline constexpr int piece_bytes = 16;

/// A position as a value plus a constant. Kept apart, the constant ends up in the instruction.
struct Offset {
  Val base;
  int plus = 0;

  Offset operator+(int more) const { return {base, plus + more}; }
};

/// Rows that are cut into swizzled panels, as a `SharedMatrix` is. Eight rows' pieces of one column
/// then lie in different banks.
struct Panels {
  int element_bytes;
  int rows;
  int row_bytes;

  static Panels of(DType dtype, int rows, int columns);
  static Panels of(const TileShape& shape) {
    return of(shape.dtype, shape.source_rows(), shape.source_columns());
  }

  int columns() const { return row_bytes / element_bytes; }
  int elements() const { return rows * columns(); }
  Val index(const Offset& row, const Offset& column) const;
};

/// Of a tile that is not packed.
Val index_in(const SharedTile& tile, const Offset& along_extent, const Offset& along_depth);

/// A packed left tile lies as its source does. A right one is [extent / width, depth, width], and
/// this is that width.
int packed_width(const TileShape& shape);

/// The `width` elements from `first` on, with zeros beyond the row's end. `first` is a multiple of
/// 16 bytes, and so is `width`.
Val load_run(const SourceRow& row, const Val& first, int width);

/// Loads a packed tile.
void pack_tile(const SharedTile& tile, const TileRows& source);

/// Prefetches a part of what `pack_tile` would read.
void prefetch_part(const TileShape& shape, const TileRows& source, const Val& part, int parts);

/// Tells the tiles of a kernel apart.
int number_of(const SharedTile& tile);

/// In bytes, of the view's rows, or 0 if their elements may not be adjacent.
int alignment_of(const View& view);

/// The view's matrix at the position's leading axes.
View matrix_at(const TileCorner& corner);

TileRows rows_from(const TileCorner& corner);

[[noreturn]] void reject(const std::string& problem);

}  // namespace lanewise::tile
