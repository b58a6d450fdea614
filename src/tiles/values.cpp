// The tile operations that compute. Each checks its operands and records itself.

#include <algorithm>

#include <lanewise/dsl/arithmetic.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ir/tile_shapes.h"
#include "tiles/record.h"

namespace lanewise {
namespace {

using dsl::Trace;
using tiles_internal::Kind;
using tiles_internal::record_value;
using tiles_internal::resolve_tile;

Val index_tile(tiles::Shape shape, SourceLocation where) {
  Trace& trace = Trace::at(where);
  const DType dtype = trace.builder().signature().index_type;
  if (!tiles_internal::checked(trace, shape).is_tile()) return {dtype, 0, where};
  return record_value(trace, Kind::index, dtype, {shape.rows, shape.columns}, {});
}

Val reduce_along(Trace& trace, const Val& tile, Combine combine, int axis) {
  ir::Shape shape = trace.shape_of(tile);
  if (std::exchange(axis == 0 ? shape.rows : shape.columns, 1) == 1) return tile;
  return record_value(trace, Kind::reduce, tile.dtype(), shape, {trace.unwrap(tile)},
                      {.axis = axis, .combine = combine});
}

}  // namespace

tiles::Shape tiles::shape_of(const Operand& value) {
  const ir::Shape shape = Trace::at(value).shape_of(value);
  return {shape.rows, shape.columns};
}

Val tiles::full(Shape shape, const Operand& value) {
  Trace& trace = Trace::at(value);
  const ir::Shape wanted = tiles_internal::checked(trace, shape);
  const Val given = trace.wrap(resolve_tile(trace, value));
  const ir::Shape own = trace.shape_of(given);
  if (own == wanted) return given;
  if (ir::broadcast(trace.builder().function(), trace.builder().origin(), "full", own, wanted) !=
      wanted) {
    trace.reject(
        fmt::format("a {} tile cannot be broadcast to {}", to_string(own), to_string(wanted)));
  }
  return record_value(trace, Kind::broadcast, given.dtype(), wanted, {trace.unwrap(given)});
}

Val tiles::zeros(Shape shape, DType dtype, SourceLocation where) {
  return full(shape, {Val(dtype, 0, where), where});
}

Val tiles::row_index(int count, SourceLocation where) { return index_tile({count, 1}, where); }
Val tiles::column_index(int count, SourceLocation where) { return index_tile({1, count}, where); }

std::pair<Val, Val> tiles::split_column_index(int count, SourceLocation where) {
  Trace& trace = Trace::at(where);
  const ir::Shape shape = tiles_internal::checked(trace, {1, count});
  const auto part = [&](tiles_internal::IndexPart which) {
    return count == 1 ? Val(0, where)
                      : record_value(trace, Kind::index, i32, shape, {},
                                     {.axis = static_cast<int>(which)});
  };
  const Val base = part(tiles_internal::IndexPart::thread_base);
  return {base, part(tiles_internal::IndexPart::constant_offsets)};
}

Val tiles::dot(const Operand& a, const Operand& b, const DotOptions& options) {
  Trace& trace = Trace::at(a);
  std::vector<ir::Id> operands{resolve_tile(trace, a), resolve_tile(trace, b)};
  const ir::Node left = trace.builder()[operands[0]];
  const ir::Node right = trace.builder()[operands[1]];
  if (left.shape.columns != right.shape.rows) {
    const bool fits_turned = left.shape.columns == right.shape.columns;
    trace.reject(fmt::format("a product of {} and {} tiles needs {} rows in the second{}",
                             to_string(left.shape), to_string(right.shape), left.shape.columns,
                             fits_turned ? "; transpose it" : ""));
  }
  for (const DType dtype : {left.type.dtype, right.type.dtype}) {
    if (dtype != f32 && !is_half(dtype))
      trace.reject(fmt::format("a product takes tiles of f32, f16 or bf16, not {}", dtype));
  }
  if (options.columns) operands.push_back(trace.resolve_count(*options.columns, "a count"));
  const ir::Shape shape = tiles_internal::checked(trace, {left.shape.rows, right.shape.columns});
  const Val product = record_value(trace, Kind::dot, f32, shape, operands);
  tiles_internal::extras_of(trace).flops.add_product(trace, shape, left.shape.columns);
  return product;
}

Val tiles::transpose(const Operand& tile) {
  Trace& trace = Trace::at(tile);
  const ir::Id id = resolve_tile(trace, tile);
  const ir::Node node = trace.builder()[id];
  if (!node.shape.is_tile()) return trace.wrap(id);
  if (tiles_internal::kind_of(node) == Kind::transpose) return trace.wrap(node.operands[0]);
  return record_value(trace, Kind::transpose, node.type.dtype,
                      {node.shape.columns, node.shape.rows}, {id});
}

Val tiles::reduce(const Operand& tile, Combine combine, std::optional<int> axis) {
  Trace& trace = Trace::at(tile);
  const Val given = trace.wrap(resolve_tile(trace, tile));
  const bool would_wrap =
      combine == Combine::add && !is_float(given.dtype()) && size_of(given.dtype()) < 4;
  const DType dtype = would_wrap ? i32 : given.dtype();
  if (const ir::Domain domain = ir::info(ir::op_of(combine)).domain; !contains(domain, dtype)) {
    trace.reject(fmt::format("this reduction needs {}, but the tile is {}; convert it with cast()",
                             describe(domain), dtype));
  }
  if (axis && (*axis < -2 || *axis > 1))
    trace.reject(fmt::format("a tile has the axes 0 and 1, but not {}", *axis));
  const Val wide = cast({given, tile.where()}, is_half(dtype) ? f32 : dtype);
  const Val along = reduce_along(trace, wide, combine, axis.value_or(1) & 1);
  return cast({axis ? along : reduce_along(trace, along, combine, 0), tile.where()}, dtype);
}

Val tiles::argmax(const Operand& tile, int axis) {
  const CalledFrom called(tile.where());
  const Val greatest = reduce(tile, Combine::max, axis);
  const Shape shape = shape_of(tile);
  const Val index = axis % 2 == 0 ? row_index(shape.rows) : column_index(shape.columns);
  // The maximum is NaN only if all are, and the index is then 0.
  return reduce(select((tile == greatest) | (greatest != greatest), index, INT32_MAX), Combine::min,
                axis);
}

std::pair<Val, Val> tiles::split_pairs(const Operand& tile) {
  Trace& trace = Trace::at(tile);
  const ir::Id id = resolve_tile(trace, tile);
  const ir::Node node = trace.builder()[id];
  if (node.shape.columns % 2 != 0 || node.shape.columns < 4) {
    trace.reject(
        fmt::format("split_pairs() needs an even number of columns from 4 on, but the "
                    "tile is {}",
                    to_string(node.shape)));
  }
  const auto half = [&](int which) {
    return record_value(trace, Kind::half, node.type.dtype,
                        {node.shape.rows, node.shape.columns / 2}, {id}, {.axis = which});
  };
  const Val even = half(0);
  return {even, half(1)};
}

void tiles::limit_rows(const Operand& count) {
  Trace& trace = Trace::at(count);
  const Val rows = trace.wrap(trace.resolve(count));
  if (!is_integer(rows.dtype()) || rows.width() != 1 || trace.shape_of(rows).is_tile())
    trace.reject("limit_rows() takes a scalar integer");
  tiles_internal::record_statement(trace, Kind::limit_rows, {}, {trace.unwrap(rows)});
}

}  // namespace lanewise
