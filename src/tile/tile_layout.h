#pragma once

#include <lanewise/dsl/matrix.h>
#include <lanewise/tile/shared_tile.h>

// The layouts of tiles in shared memory: swizzled on a GPU, and packed on a CPU.

namespace lanewise::tile_internal {

/// The rows of a band, which is the M of one subgroup's MMA instruction.
inline constexpr int band_rows = 16;
/// The side of the 8 x 8 blocks that fragments are made of.
inline constexpr int block_size = 8;
/// The bytes of one vector access or cp.async.
inline constexpr int piece_bytes = 16;

/// An index as a run-time value plus a constant. Keeping them apart lets the constant become the
/// instruction's immediate offset.
struct Offset {
  Val base;
  int plus = 0;

  Offset operator+(int more) const { return {base, plus + more}; }
};

/// The swizzled layout of TMA and WGMMA; see `SharedMatrix`. The columns are cut into panels of up
/// to 128 bytes, which are stored one after the other. Within a panel, the 16-byte pieces of a row
/// are permuted by an xor with the row, so one column's pieces of eight rows are in different
/// banks.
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

/// The array index of an element of a swizzled tile.
Val index_in(const SharedTile& tile, const Offset& along_extent, const Offset& along_depth);

/// The microkernel's N. A packed right tile is [extent / width, depth, width] for this width. A
/// packed left tile keeps its source's layout.
int packed_width(const TileShape& shape);

/// The row as it is for a piece that starts at this column, before which it does not exist.
SourceRow starting_at(const TileRows& source, const SourceRow& row, const Val& column);

/// Loads `width` elements from `first` on, with zeros beyond the row's end. Both must be multiples
/// of 16 bytes.
Val load_run(const SourceRow& row, const Val& first, int width);

/// `SharedTile::load` by the first `threads` threads of the group.
void load_tile(const SharedTile& tile, const TileRows& source, int threads);
/// `finish_loads` without its barrier.
void finish_own_loads(const Crew& crew);

/// Loads a packed tile.
void pack_tile(const SharedTile& tile, const TileRows& source);

/// Prefetches a part of what `pack_tile` would read.
void prefetch_part(const TileShape& shape, const TileRows& source, const Val& part, int parts);

/// An id that is unique to the tile within its kernel, and the same for all its stages.
int number_of(const SharedTile& tile);

/// The declared alignment of the view's rows in bytes, or 0 if the last axis may be strided.
int alignment_of(const View& view);

/// Indexes the corner's view by all but the last two positions, which leaves a matrix.
View matrix_at(const TileCorner& corner);

TileRows rows_from(const TileCorner& corner);

[[noreturn]] void reject(const std::string& problem);

}  // namespace lanewise::tile_internal
