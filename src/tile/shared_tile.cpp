#include <lanewise/dsl.h>
#include <lanewise/tile/shared_tile.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/tile_layout.h"

namespace lanewise {
namespace {

using tile_internal::Offset;

DType stored_dtype(const Crew& crew, const TileShape& shape) {
  return crew.is_wide() ? f32 : shape.dtype;
}

View declare(std::string_view name, const Crew& crew, const TileShape& shape, int copies,
             SourceLocation where) {
  const CalledFrom called(where);
  const bool has_panels = shape.extent % tile_internal::block_size == 0 &&
                          shape.source_columns() * size_of(shape.dtype) % 32 == 0;
  const bool is_whole =
      shape.extent > 0 && shape.depth > 0 && shape.depth % tile_internal::block_size == 0 &&
      (crew.is_wide() ? shape.source_columns() % tile_internal::block_size == 0 : has_panels);
  if (!is_whole || !(is_half(shape.dtype) || shape.dtype == f32)) {
    tile_internal::reject(
        fmt::format("a tile holds f32, f16 or bf16, in multiples of 8 by 8 and of 32 bytes across, "
                    "but '{}' is {} by {} of {}",
                    name, shape.source_rows(), shape.source_columns(), shape.dtype));
  }
  return Kernel::current().shared(name, stored_dtype(crew, shape),
                                  {int64_t{copies} * shape.extent * shape.depth});
}

/// The 16 bytes of a tile that one thread copies at once.
struct Piece {
  Offset row;
  Val column;
  Val is_in_tile;
  SourceRow source;
};

/// Thread t gets piece `start` + t of the tile, in row-major order, so the loads coalesce.
Piece assign_piece(const TileShape& shape, const TileRows& source, const Offset& start,
                   int threads) {
  const int width = tile_internal::piece_bytes / size_of(shape.dtype);
  const int in_row = shape.source_columns() / width;
  const int count = shape.source_rows() * in_row;
  const Val number = cast(start.base + thread_id() + start.plus % in_row, u32);
  const Offset row{cast(number / in_row, i32), start.plus / in_row};
  const Val is_in_tile =
      count % threads == 0 ? Val(true) : start.base + thread_id() < count - start.plus;
  return {row, cast(number % in_row, i32) * width, is_in_tile,
          source.row_at(select(is_in_tile, row.base + row.plus, 0))};
}

void load_piece(const SharedTile& tile, const Piece& piece, const TileRows& source) {
  const int width = tile_internal::piece_bytes / size_of(tile.shape().dtype);
  const Val to =
      tile.start() + tile_internal::Panels::of(tile.shape()).index(piece.row, {piece.column});
  const Val from = to_index(source.first_column) + to_index(piece.column);
  const SourceRow own = tile_internal::starting_at(source, piece.source, from);
  const View& row = own.view;
  when(piece.is_in_tile, [&] {
    if (!Kernel::current().target().has_async_copy ||
        tile_internal::alignment_of(row) < tile_internal::piece_bytes) {
      return tile.array().store(to, tile_internal::load_run(own, from, width));
    }
    const Val count = cast(clamp(row.extent(0) - from, 0, width), i32);
    copy_async(tile.array(), to, row, from, width, select(own.exists, count, 0));
  });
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

SharedTile SharedTile::copy(const Val& which, LookAhead look_ahead) const {
  return {*this, which * (shape_.extent * shape_.depth), std::move(look_ahead)};
}

void SharedTile::load(const TileCorner& source, SourceLocation where) const {
  const CalledFrom called(where);
  load(tile_internal::rows_from(source));
}

void SharedTile::load(const TileRows& source, SourceLocation where) const {
  const CalledFrom called(where);
  Kernel& k = Kernel::current();
  if (!k.fixed_threads())
    tile_internal::reject("a tile is loaded by a group whose size threads() has fixed");
  if (const DType given = source.row_at(Val(0)).view.dtype(); given != shape_.dtype) {
    tile_internal::reject(
        fmt::format("a tile of {} cannot be loaded from a view of {}", shape_.dtype, given));
  }
  tile_internal::load_tile(*this, source, *k.fixed_threads());
}

void tile_internal::load_tile(const SharedTile& tile, const TileRows& source, int threads) {
  if (tile.crew().is_wide()) return pack_tile(tile, source);

  constexpr int max_unrolled = 8;
  const int count = SharedTile::bytes(tile.crew(), tile.shape()) / piece_bytes;
  const int rounds = static_cast<int>(ceil_div(count, threads));
  int unrolled = std::min(rounds, max_unrolled);
  while (rounds % unrolled != 0) --unrolled;
  const auto load_from = [&](const Val& start) {
    // Resolve all the rows before copying any, since a gathered row's address may take a load.
    std::vector<Piece> pieces;
    for (int i = 0; i < unrolled; ++i)
      pieces.push_back(assign_piece(tile.shape(), source, {start, i * threads}, threads));
    for (const Piece& piece : pieces) load_piece(tile, piece, source);
  };
  if (unrolled == rounds) return load_from(Val(0));
  for (const Val start : range(0, count, unrolled * threads).unrolled(1)) load_from(start);
}

void tile_internal::finish_own_loads(const Crew& crew) {
  if (Kernel::current().target().has_async_copy) {
    commit_copies();
    wait_for_copies();
  }
  if (crew.is_async()) proxy_fence();
}

void finish_loads(const Crew& crew, SourceLocation where) {
  const CalledFrom called(where);
  tile_internal::finish_own_loads(crew);
  barrier();
}

}  // namespace lanewise
