// Operand packing for the CPU, as in BLIS. A product reads each element of a tile many times, so it
// pays to convert the tile to f32 once, and to lay it out in the order in which the microkernel
// reads it.

#include <algorithm>
#include <numeric>

#include <lanewise/dsl.h>
#include <lanewise/tile/transpose.h>

#include "base/arithmetic.h"
#include "tile/cache_lines.h"
#include "tile/tile_layout.h"

namespace lanewise::tile_internal {
namespace {

/// Loads `width` elements of one of the rows of `with_rows`, from a tile column on, as f32.
using Loader = std::function<Val(int row, const Val& column, int width)>;

/// Traces the body twice: a fast path for when the `count` rows from `first` are wholly in bounds,
/// and a masked path.
void with_rows(const TileShape& shape, const TileRows& source, const Val& first, int count,
               const std::function<void(const Loader&)>& body) {
  const Val start = to_index(source.first_column);
  std::vector<SourceRow> rows;
  Var is_inside = Val(true);
  for (int i = 0; i < count; ++i) {
    const SourceRow& row = rows.emplace_back(source.row_at(first + i));
    is_inside &= starting_at(source, row, start).exists &
                 (start + shape.source_columns() <= row.view.extent(0));
  }
  const auto load_inside = [&](int row, const Val& column, int width) {
    return cast(rows[row].view.load(start + to_index(column), {.width = width}), f32);
  };
  const auto load_any = [&](int row, const Val& column, int width) {
    const Val first_column = start + to_index(column);
    if (!source.may_start_before) return cast(load_run(rows[row], first_column, width), f32);
    const Val columns = first_column + iota(start.dtype(), width);
    const Val inside = rows[row].exists & (columns >= 0) & (columns < rows[row].view.extent(0));
    return cast(rows[row].view.load(first_column, {.width = width, .mask = inside}), f32);
  };
  when(is_inside, [&] { body(load_inside); }).otherwise([&] { body(load_any); });
}

/// Packs without transposing, into panels of `width` columns. Several rows are copied together, so
/// that each panel is written in whole cache lines.
void copy_rows(const SharedTile& tile, const TileRows& source, int width) {
  constexpr int line = 16;
  const TileShape& shape = tile.shape();
  const int run = std::gcd(width, line);
  const int together = width < shape.source_columns() ? 4 : 1;
  for (const Val first : range(0, shape.source_rows(), together)) {
    with_rows(shape, source, first, together, [&](const Loader& load) {
      for (const Val column : range(0, shape.source_columns(), run)) {
        const Val panel = cast(cast(column, u32) / width, i32);
        const Val to =
            tile.start() + (panel * shape.source_rows() + first) * width + column - panel * width;
        for (int i = 0; i < together; ++i) tile.array().store(to + i * width, load(i, column, run));
      }
    });
  }
}

void copy_transposing(const SharedTile& tile, const TileRows& source, int width) {
  const TileShape& shape = tile.shape();
  const int lanes = Kernel::current({}).target().vector_bytes / size_of(f32);
  const int side = std::gcd(std::max(lanes, block_size), std::gcd(width, shape.depth));
  for (const Val first : range(0, shape.extent, side)) {
    const Val start = tile.start() + (first & -width) * shape.depth + (first & (width - 1));
    with_rows(shape, source, first, side, [&](const Loader& load) {
      for (const Val depth : range(0, shape.depth, side)) {
        std::vector<Val> block;
        block.reserve(side);
        for (int i = 0; i < side; ++i) block.push_back(load(i, depth, side));
        const std::vector<Val> columns = transpose_vectors(block);
        for (int i = 0; i < side; ++i) tile.array().store(start + (depth + i) * width, columns[i]);
      }
    });
  }
}

}  // namespace

void prefetch_part(const TileShape& shape, const TileRows& source, const Val& part, int parts) {
  const int line = elements_per_line(shape.dtype);
  // A part is either some whole rows, or an equal slice of one row if there are more parts than
  // rows.
  const int rows = static_cast<int>(ceil_div(shape.source_rows(), parts));
  const int cuts = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::max(parts / shape.source_rows(), 1))));
  const int stretch = static_cast<int>(round_up(ceil_div(shape.source_columns(), cuts), line));
  const Val first = (part >> ceil_log2(cuts)) * rows;
  const Val start = to_index(source.first_column) + to_index((part & (cuts - 1)) * stretch);
  for (const Val index : range(first, min(first + rows, shape.source_rows()))) {
    const SourceRow row = starting_at(source, source.row_at(index), start);
    const Val end = select(row.exists, min(start + stretch, row.view.extent(0)), 0);
    for (const Val column : range(start, end, line)) prefetch(row.view, column);
  }
}

void pack_tile(const SharedTile& tile, const TileRows& source) {
  const TileShape& shape = tile.shape();
  if (shape.side == Side::left) return copy_rows(tile, source, shape.source_columns());
  if (shape.extent % block_size != 0) reject("a right tile needs a multiple of 8 columns");
  (shape.transposed ? copy_rows : copy_transposing)(tile, source, packed_width(shape));
}

}  // namespace lanewise::tile_internal
