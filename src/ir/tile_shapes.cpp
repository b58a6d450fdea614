#include "ir/tile_shapes.h"

#include <algorithm>

#include "base/fail.h"

namespace lanewise::ir {
namespace {

bool takes_tiles(Op op) {
  return op >= Op::add && op <= Op::store;  // The elementwise ops, variables, loads and stores.
}

}  // namespace

Shape broadcast(const Function& function, int origin, std::string_view op, Shape a, Shape b) {
  const auto agree = [](int x, int y) { return x == y || x == 1 || y == 1; };
  if (!agree(a.rows, b.rows) || !agree(a.columns, b.columns)) {
    function.reject(origin, fmt::format("{} mixes tiles of {} and {}; each side must be equal or 1",
                                        op, to_string(a), to_string(b)));
  }
  return {std::max(a.rows, b.rows), std::max(a.columns, b.columns)};
}

Shape shape_of(const Function& function, const Node& node) {
  if (is_tile_op(node.op)) return node.shape;
  const std::string_view op = info(node.op).name;
  Shape shape;
  for (const Id operand : node.operands) {
    if (const Shape own = function[operand].shape; own.is_tile())
      shape = broadcast(function, node.origin, op, shape, own);
  }
  if (!shape.is_tile()) return shape;

  const auto reject = [&](std::string_view problem) {
    function.reject(node.origin, fmt::format("a {} tile {}", to_string(shape), problem));
  };
  if (is_control(node.op)) {
    reject(
        "cannot steer a branch or a loop; combine conditions with & and |, choose for each element "
        "with select(), or reduce "
        "the tile to a scalar first");
  }
  if (node.op == Op::message)
    reject("cannot be printed or asserted; reduce it to a scalar, or store it in an array");
  if (is_atomic(node.op))
    reject(
        "cannot be an operand of a view's own atomics; use tiles.atomic_add(), which takes a "
        "column of indices");
  if (!takes_tiles(node.op)) reject(fmt::format("cannot be an operand of {}", op));
  const auto is_vector = [&](Id id) { return function[id].type.width > 1; };
  if (node.type.width > 1 || std::ranges::any_of(node.operands, is_vector))
    reject("cannot be mixed with a thread's vector, or made into one");
  if (node.op == Op::store) {
    const Shape places = broadcast(function, node.origin, op, function[node.operands[0]].shape,
                                   function[node.operands[1]].shape);
    if (places != shape) {
      reject(fmt::format("cannot be stored at {} places; use tiles.store(), or index with a tile",
                         to_string(places)));
    }
  }
  if (const Shape held = function[node.operands[0]].shape; node.op == Op::write && held != shape) {
    reject(
        fmt::format("is assigned to a variable of {}; start the variable as a tile of that "
                    "shape, with tiles.full() or tiles.zeros()",
                    to_string(held)));
  }
  return shape;
}

}  // namespace lanewise::ir
