#include "tile/tile_layout.h"

#include <numeric>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise::tile_internal {
namespace {

View indexed(const View& view, std::span<const Val> position) {
  return position.empty() ? view : indexed(view[position[0]], position.subspan(1));
}

}  // namespace

Panels Panels::of(DType dtype, int rows, int columns) {
  return {size_of(dtype), rows, std::gcd(columns * size_of(dtype), 128)};
}

Val Panels::index(const Offset& row, const Offset& column) const {
  const int width = columns();
  const Val r = row.base + row.plus % block_size;
  const Val c = column.base + column.plus % width;
  const Val turn = ((r * width) >> 3) & (width - piece_bytes / element_bytes);
  const int whole = column.plus / width * elements() + row.plus / block_size * block_size * width;
  return (c >> ceil_log2(width)) * elements() + r * width + ((c & (width - 1)) ^ turn) + whole;
}

Val index_in(const SharedTile& tile, const Offset& along_extent, const Offset& along_depth) {
  const Panels panels = Panels::of(tile.shape());
  return tile.start() + (tile.shape().transposed ? panels.index(along_depth, along_extent)
                                                 : panels.index(along_extent, along_depth));
}

int packed_width(const TileShape& shape) {
  const int two_vectors = 2 * Kernel::current({}).target().vector_bytes / size_of(f32);
  return std::gcd(shape.extent, two_vectors);
}

SourceRow starting_at(const TileRows& source, const SourceRow& row, const Val& column) {
  return {row.view, source.may_start_before ? row.exists & (column >= 0) : row.exists};
}

Val load_run(const SourceRow& row, const Val& first, int width) {
  const Val left = row.view.extent(0) - to_index(first);
  const auto by_elements = [&] {
    const Val count = select(row.exists, cast(clamp(left, 0, width), i32), 0);
    return row.view.load(first, {.width = width, .mask = iota(i32, width) < count});
  };
  const bool has_whole_loads =
      alignment_of(row.view) > size_of(row.view.dtype()) || !Kernel::current({}).target().simt;
  if (!has_whole_loads) return by_elements();
  Var run = splat(Val(row.view.dtype(), 0), width);
  when(row.exists & (left >= width), [&] {
    run = row.view.load(first, {.width = width});
  }).otherwise([&] { when(row.exists & (left > 0), [&] { run = by_elements(); }); });
  return run;
}

int alignment_of(const View& view) { return dsl::Trace::at(SourceLocation{}).row_alignment(view); }

View matrix_at(const TileCorner& corner) {
  const int rank = corner.view.rank();
  if (rank < 2 || std::ssize(corner.position) != rank) {
    reject(
        fmt::format("a tile's corner needs a view of rank 2 or more and a position on each axis, "
                    "but got {} for rank {}",
                    corner.position.size(), rank));
  }
  return indexed(corner.view, std::span(corner.position).first(rank - 2));
}

TileRows rows_from(const TileCorner& corner) {
  const View matrix = matrix_at(corner);
  const Val first_row = to_index(corner.position.end()[-2]);
  const auto row_at = [=](const Val& row) {
    const Val index = first_row + to_index(row);
    return SourceRow{matrix[index], (index >= 0) & (index < matrix.extent(0))};
  };
  return {row_at, corner.position.back(), corner.may_start_before};
}

int number_of(const SharedTile& tile) {
  return dsl::Trace::at(SourceLocation{}).symbol_of_whole(tile.array());
}

void reject(const std::string& problem) { dsl::Trace::at(SourceLocation{}).reject(problem); }

}  // namespace lanewise::tile_internal
