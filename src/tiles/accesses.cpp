// The loads and stores of tiles. Each checks its operands and records itself.

#include <lanewise/dsl/arithmetic.h>

#include "base/fail.h"
#include "ir/tile_shapes.h"
#include "tiles/record.h"

namespace lanewise {
namespace {

using dsl::Trace;
using tiles_internal::Kind;

/// A tile's place in the whole of a declared view or array.
struct Located {
  int symbol;
  std::vector<ir::Id> corner;
};

/// An index that is too large for the view's index type must stay outside the view.
ir::Id resolve_position(Trace& trace, const Operand& given, DType index_type) {
  const ir::Id converted = trace.resolve_integer(given, index_type, "an index");
  const Val index = trace.wrap(trace.resolve(given, index_type));
  const bool is_signed = is_signed_integer(index.dtype());
  if (size_of(index.dtype()) < size_of(index_type) + (is_signed ? 1 : 0)) return converted;
  // No view that the index type serves is longer, and a tile's rows can be added without overflow.
  const int64_t far = (index_type == i32 ? int64_t{INT32_MAX} : INT64_MAX) - ((1 << 24) - 1);
  const Operand below(min({index, given.where()}, far), given.where());
  return trace.resolve_integer(is_signed ? Operand(max(below, -far), given.where()) : below,
                               index_type, "an index");
}

Located resolve_access(Trace& trace, const View& view, const tiles::Corner& corner,
                       ir::Shape shape) {
  const auto [symbol, outer] = trace.locate(view);
  const ir::Symbol declared = trace.builder().signature().symbols[symbol];
  if (declared.kind == ir::SymbolKind::private_array || declared.is_dynamic()) {
    trace.reject(
        fmt::format("a tile lies in a view or a shared array of a fixed size, which '{}' is not",
                    declared.name));
  }
  if (std::ssize(corner) != view.rank()) {
    trace.reject(fmt::format("'{}' has rank {} here, but the corner has {} indices", declared.name,
                             view.rank(), corner.size()));
  }
  if (view.rank() == 1 && shape.rows > 1 && shape.columns > 1) {
    trace.reject(fmt::format("'{}' has rank 1 here, so its tile is one row or one column, not {}",
                             declared.name, to_string(shape)));
  }
  Located access{symbol, {}};
  const DType index_type = view.extent(0, {}).dtype();
  for (const Val& index : outer)
    access.corner.push_back(trace.builder().cast(trace.unwrap(index), index_type));
  for (const Operand& index : corner)
    access.corner.push_back(resolve_position(trace, index, index_type));
  for (const ir::Id& index : access.corner) {
    const ir::Node& node = trace.builder()[index];
    const bool may_gather = (&index != &access.corner.back() || shape.columns == 1) &&
                            node.shape == ir::Shape{shape.rows, 1};
    if (node.type.width == 1 && (!node.shape.is_tile() || may_gather)) continue;
    trace.reject(fmt::format(
        "the corner of a {} tile takes scalars, or tiles of {} x 1 for all but the last axis, but "
        "got {}",
        to_string(shape), shape.rows,
        node.shape.is_tile() ? "a tile of " + to_string(node.shape) : to_string(node.type)));
  }
  return access;
}

/// Whether each element of a tile is inside the view.
Val inside(Trace& trace, const Located& access, ir::Shape shape, int rank) {
  const View whole = trace.view_of(access.symbol);
  const int last = whole.rank() - 1;
  std::optional<Val> all(Val(true, {}));
  for (int axis = 0; axis <= last; ++axis) {
    const Val first = trace.wrap(access.corner[axis]);
    const bool is_gathered = trace.shape_of(first).is_tile();
    if (axis <= last - std::min(rank, 2) && !is_gathered) continue;
    const bool runs_down = axis != last || (rank == 1 && shape.rows > 1);
    const Val step = runs_down ? tiles::row_index(shape.rows) : tiles::column_index(shape.columns);
    const Val index = is_gathered ? first : first + cast(step, first.dtype());
    all.emplace(*all & (index >= 0) & (index < whole.extent(axis)));
  }
  return *all;
}

void write_tile(Kind kind, const View& view, const tiles::Corner& corner, const Operand& tile,
                const Operand& mask) {
  Trace& trace = Trace::at(tile);
  ir::Builder& b = trace.builder();
  const ir::Id value = b.cast(tiles_internal::resolve_tile(trace, tile), view.dtype());
  const ir::Id guard = tiles_internal::resolve_tile(trace, mask);
  if (const DType dtype = b.type_of(guard).dtype; dtype != boolean)
    trace.reject(fmt::format("a mask holds bools, not {}", dtype));
  ir::Shape shape =
      ir::broadcast(b.function(), b.origin(), "store", b[value].shape, b[guard].shape);
  // One row can go to several rows that the corner scatters.
  for (const Operand& index : corner) {
    if (shape.rows == 1) shape.rows = trace.shape_of(index).rows;
  }
  Located access = resolve_access(trace, view, corner, shape);
  if (const ir::Symbol& target = b.signature().symbols[access.symbol]; target.access == Access::in)
    trace.reject(fmt::format("a tile is stored to '{}', which is an input", target.name));
  access.corner.insert(access.corner.end(), {value, guard});
  tiles_internal::record_statement(trace, kind, shape, access.corner,
                                   {.symbol = access.symbol, .axis = std::min(view.rank(), 2)});
}

}  // namespace

Val tiles::load(const View& view, const Corner& corner, Shape shape, const LoadOptions& options,
                SourceLocation where) {
  Trace& trace = Trace::at(where);
  const ir::Shape own = tiles_internal::checked(trace, shape);
  const Located access = resolve_access(trace, view, corner, own);
  if (options.edge_rows < 0 || options.edge_rows % 8 != 0)
    trace.reject(fmt::format("edge_rows must be a multiple of 8, but is {}", options.edge_rows));
  const Val tile = tiles_internal::record_value(
      trace, Kind::load, view.dtype(), own, access.corner,
      {.symbol = access.symbol,
       .axis = std::min(view.rank(), 2),
       .cache = options.cache,
       .picks = tiles_internal::LoadHints{options.place, options.edge_rows}.encoded()});
  if (!options.fill ||
      trace.builder().function().constant(trace.resolve(*options.fill, view.dtype())) == 0)
    return tile;
  const Val is_inside = [&] {
    const CalledFrom called(where);
    return inside(trace, access, own, view.rank());
  }();
  return select({is_inside, where}, tile, *options.fill);
}

void tiles::store(const View& view, const Corner& corner, const Operand& tile,
                  const Operand& mask) {
  write_tile(Kind::store, view, corner, tile, mask);
}

void tiles::atomic_add(const View& view, const Corner& corner, const Operand& tile,
                       const Operand& mask) {
  if (const DType dtype = view.dtype(); size_of(dtype) < 4)
    Trace::at(tile).reject(
        fmt::format("atomic_add() needs elements of 32 or 64 bits, not {}", dtype));
  write_tile(Kind::atomic_add, view, corner, tile, mask);
}

}  // namespace lanewise
