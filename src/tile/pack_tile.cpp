// A CPU reads each element of a tile many times, so it pays to widen the tile once, and to lay it
// out in the order in which the innermost loop of the product reads it.

#include <algorithm>
#include <numeric>

#include <lanewise/dsl.h>

#include "tile/tile_layout.h"

namespace lanewise::tile {
namespace {

/// In each `group` elements, takes `run` at a time from two vectors in turn, from the lower or the
/// upper half of both.
Val interleave(const Val& a, const Val& b, int run, int group, int half) {
  std::vector<int> picks(block_size);
  for (int i = 0; i < block_size; ++i) {
    const int turn = i % group / run;
    picks[i] =
        turn % 2 * block_size + i / group * group + half * group / 2 + turn / 2 * run + i % run;
  }
  return swizzle(pack({a, b}), picks);
}

/// Eight vectors of eight, by the three kinds of shuffle that a SIMD unit has an instruction for.
std::vector<Val> transposed(const std::vector<Val>& rows) {
  std::vector<Val> pairs;
  std::vector<Val> fours;
  std::vector<Val> columns;
  for (int i = 0; i < block_size; ++i)
    pairs.push_back(interleave(rows[i & 6], rows[i | 1], 1, 4, i % 2));
  for (int i = 0; i < block_size; ++i) {
    const int first = (i & 4) + i / 2 % 2;
    fours.push_back(interleave(pairs[first], pairs[first + 2], 2, 4, i % 2));
  }
  for (int i = 0; i < block_size; ++i)
    columns.push_back(interleave(fours[i % 4], fours[i % 4 + 4], 4, 8, i / 4));
  return columns;
}

Val load_widened(const SourceRow& row, const TileRows& source, const Val& column, int width) {
  return cast(load_run(row, to_index(source.first_column) + to_index(column), width), f32);
}

/// Keeps the source's rows, cut into panels that are `width` across.
void copy_rows(const SharedTile& tile, const TileRows& source, int width) {
  constexpr int longest_run = 32;
  const TileShape& shape = tile.shape();
  const int run = std::gcd(width, longest_run);
  for (const Val r : range(shape.source_rows())) {
    const SourceRow row = source.row_at(r);
    for (const Val column : range(0, shape.source_columns(), run)) {
      const Val panel = cast(cast(column, u32) / width, i32);
      const Val to = (panel * shape.source_rows() + r) * width + column - panel * width;
      tile.array().store(tile.start() + to, load_widened(row, source, column, run));
    }
  }
}

void copy_transposing(const SharedTile& tile, const TileRows& source, int width) {
  const TileShape& shape = tile.shape();
  for (const Val first : range(0, shape.extent, block_size)) {
    std::vector<SourceRow> rows;
    for (int i = 0; i < block_size; ++i) rows.push_back(source.row_at(first + i));
    const Val start = tile.start() + (first & -width) * shape.depth + (first & (width - 1));
    for (const Val depth : range(0, shape.depth, block_size)) {
      std::vector<Val> block;
      for (const SourceRow& row : rows)
        block.push_back(load_widened(row, source, depth, block_size));
      const std::vector<Val> columns = transposed(block);
      for (int i = 0; i < block_size; ++i)
        tile.array().store(start + (depth + i) * width, columns[i]);
    }
  }
}

}  // namespace

void pack_tile(const SharedTile& tile, const TileRows& source) {
  const TileShape& shape = tile.shape();
  if (shape.side == Side::left) return copy_rows(tile, source, shape.source_columns());
  if (shape.extent % block_size != 0) reject("a right tile needs a multiple of 8 columns");
  (shape.transposed ? copy_rows : copy_transposing)(tile, source, packed_width(shape));
}

}  // namespace lanewise::tile
