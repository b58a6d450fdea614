// A CPU reads each element of a tile many times, so it pays to widen the tile once, and to lay it
// out in the order in which the innermost loop of the product reads it.

#include <algorithm>
#include <numeric>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "tile/cache_lines.h"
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

/// Gives `width` elements of one of some rows, from a column of the tile on, as f32.
using Loader = std::function<Val(int row, const Val& column, int width)>;

/// Traces the body twice: for `count` rows that lie wholly inside their view, and for any others.
void with_rows(const TileShape& shape, const TileRows& source, const Val& first, int count,
               const std::function<void(const Loader&)>& body) {
  const Val start = to_index(source.first_column);
  std::vector<SourceRow> rows;
  Var is_inside = Val(true);
  for (int i = 0; i < count; ++i) {
    const SourceRow& row = rows.emplace_back(source.row_at(first + i));
    is_inside &= row.exists & (start + shape.source_columns() <= row.view.extent(0));
  }
  const auto load_inside = [&](int row, const Val& column, int width) {
    return cast(rows[row].view.load(start + to_index(column), {.width = width}), f32);
  };
  const auto load_any = [&](int row, const Val& column, int width) {
    return cast(load_run(rows[row], start + to_index(column), width), f32);
  };
  when(is_inside, [&] { body(load_inside); }).otherwise([&] { body(load_any); });
}

/// Keeps the source's rows, cut into panels that are `width` across. A few rows go together, so
/// that a panel gets several whole cache lines at a time.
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
  for (const Val first : range(0, shape.extent, block_size)) {
    const Val start = tile.start() + (first & -width) * shape.depth + (first & (width - 1));
    with_rows(shape, source, first, block_size, [&](const Loader& load) {
      for (const Val depth : range(0, shape.depth, block_size)) {
        std::vector<Val> block;
        block.reserve(block_size);
        for (int i = 0; i < block_size; ++i) block.push_back(load(i, depth, block_size));
        const std::vector<Val> columns = transposed(block);
        for (int i = 0; i < block_size; ++i)
          tile.array().store(start + (depth + i) * width, columns[i]);
      }
    });
  }
}

}  // namespace

void prefetch_part(const TileShape& shape, const TileRows& source, const Val& part, int parts) {
  const int line = elements_per_line(shape.dtype);
  // A part is some whole rows, or one of the equal stretches of a row.
  const int rows = static_cast<int>(ceil_div(shape.source_rows(), parts));
  const int cuts = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::max(parts / shape.source_rows(), 1))));
  const int stretch = static_cast<int>(round_up(ceil_div(shape.source_columns(), cuts), line));
  const Val first = (part >> ceil_log2(cuts)) * rows;
  const Val start = to_index(source.first_column) + to_index((part & (cuts - 1)) * stretch);
  for (const Val index : range(first, min(first + rows, shape.source_rows()))) {
    const SourceRow row = source.row_at(index);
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

}  // namespace lanewise::tile
