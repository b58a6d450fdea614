#include <lanewise/dsl.h>
#include <lanewise/tile/shared_tile.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/tile_layout.h"

namespace lanewise {
namespace {

using tile::Offset;

DType stored_dtype(const Crew& crew, const TileShape& shape) {
  return crew.is_wide() ? f32 : shape.dtype;
}

View declare(std::string_view name, const Crew& crew, const TileShape& shape, int copies,
             SourceLocation where) {
  const CalledFrom called(where);
  const bool is_whole = shape.extent > 0 && shape.depth > 0 &&
                        shape.depth % tile::block_size == 0 &&
                        shape.source_columns() * size_of(shape.dtype) % 32 == 0 &&
                        (crew.is_wide() || shape.extent % tile::block_size == 0);
  if (!is_whole || !(is_half(shape.dtype) || shape.dtype == f32)) {
    tile::reject(
        fmt::format("a tile holds f32, f16 or bf16, in multiples of 8 by 8 and of 32 bytes across, "
                    "but '{}' is {} by {} of {}",
                    name, shape.source_rows(), shape.source_columns(), shape.dtype));
  }
  return Kernel::current().shared(name, stored_dtype(crew, shape),
                                  {int64_t{copies} * shape.extent * shape.depth});
}

/// One thread's 16 bytes of a tile.
struct Piece {
  Offset row;
  Val column;
  Val is_in_tile;
  SourceRow source;
};

/// Neighbouring threads get neighbouring pieces. The rows are all found first, since finding one
/// may take a load, and those should be in flight together.
std::vector<Piece> deal_pieces(const TileShape& shape, const TileRows& source, int width) {
  const int threads = *Kernel::current().fixed_threads();
  const int in_row = shape.source_columns() / width;
  const int count = shape.source_rows() * in_row;
  std::vector<Piece> pieces;
  for (int first = 0; first < count; first += threads) {
    const Val number = thread_id() + first % in_row;
    const Offset row{number / in_row, first / in_row};
    const Val is_in_tile = first + threads <= count ? Val(true) : thread_id() < count - first;
    const Val source_row = select(is_in_tile, row.base + row.plus, 0);
    pieces.push_back({row, number % in_row * width, is_in_tile, source.row_at(source_row)});
  }
  return pieces;
}

}  // namespace

SharedTile::SharedTile(std::string_view name, const Crew& crew, const TileShape& shape, int copies,
                       SourceLocation where)
    : crew_(crew),
      shape_(shape),
      array_(declare(name, crew, shape, copies, where)),
      start_(0, where) {}

int SharedTile::bytes(const Crew& crew, const TileShape& shape) {
  return shape.extent * shape.depth * size_of(stored_dtype(crew, shape));
}

SharedTile SharedTile::copy(const Val& which) const {
  return {*this, which * (shape_.extent * shape_.depth)};
}

void SharedTile::load(const TileCorner& source, SourceLocation where) const {
  const CalledFrom called(where);
  const View matrix = tile::matrix_at(source);
  const Val first_row = to_index(source.position.end()[-2]);
  const auto row_at = [&](const Val& row) {
    const Val index = first_row + to_index(row);
    return SourceRow{matrix[index], (index >= 0) & (index < matrix.extent(0))};
  };
  load({row_at, source.position.back()});
}

void SharedTile::load(const TileRows& source, SourceLocation where) const {
  const CalledFrom called(where);
  Kernel& k = Kernel::current();
  if (!k.fixed_threads())
    tile::reject("a tile is loaded by a group whose size threads() has fixed");
  if (crew_.is_wide()) return tile::pack_tile(*this, source);

  const tile::Panels panels = tile::Panels::of(shape_);
  const int width = tile::piece_bytes / size_of(shape_.dtype);
  for (const Piece& piece : deal_pieces(shape_, source, width)) {
    const View& row = piece.source.view;
    const Val to = start_ + panels.index(piece.row, {piece.column});
    const Val from = to_index(source.first_column) + to_index(piece.column);
    when(piece.is_in_tile, [&] {
      if (!k.target().has_async_copy || tile::alignment_of(row) < tile::piece_bytes) {
        return array_.store(to, tile::load_run(piece.source, from, width));
      }
      const Val count = cast(clamp(row.extent(0) - from, 0, width), i32);
      copy_async(array_, to, row, from, width, select(piece.source.exists, count, 0));
    });
  }
}

void finish_loads(const Crew& crew, SourceLocation where) {
  const CalledFrom called(where);
  if (Kernel::current().target().has_async_copy) {
    commit_copies();
    wait_for_copies();
  }
  if (crew.is_async()) proxy_fence();
  barrier();
}

}  // namespace lanewise
