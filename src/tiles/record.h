#pragma once

#include <span>
#include <vector>

#include <lanewise/tiles.h>

#include "dsl/trace.h"
#include "tiles/expand.h"

// A tile operation emits no code while the author's function runs. It only records a node, and
// elementwise functions record themselves as if a tile were one element. When the trace ends,
// expand.h plans the kernel and traces it again from that record.

namespace lanewise::tiles_internal {

using ir::Id;
using ir::no_id;
using ir::Op;
using ir::Shape;

/// What a `tile_value` or `tile_statement` does. The operands follow each name.
enum class Kind : uint8_t {
  none,  ///< The node is not a tile op.

  broadcast,  // value
  index,      // Its `axis` is an `IndexPart`.
  load,       // the corner. It spans the last `axis` axes of `symbol`, 1 or 2. See `LoadHints`.
  dot,        // a, b, and perhaps the number of columns that are needed
  transpose,  // tile
  reduce,     // tile. It has an `axis` and a `combine`.
  half,       // tile. Its `axis` is 0 for the even columns, and 1 for the odd ones.
  cluster_rank,
  cluster_size,

  store,           // the corner, tile, mask
  atomic_add,      // likewise
  with_fragments,  // tile. Its `axis` is a position in `Extras::bodies`.
  limit_rows,      // count
  pipeline,        // The first statement of a pipelined range, which counts steps from 0.
  grid,            // the number of groups that have work
};

enum class IndexPart : uint8_t { whole, thread_base, constant_offsets };

inline Kind kind_of(const ir::Node& node) {
  return ir::is_tile_op(node.op) ? static_cast<Kind>(node.attributes.bits) : Kind::none;
}

/// Whether it is a `load`, `store` or `atomic_add`.
bool has_corner(const ir::Node& node);
std::span<const Id> corner_of(const ir::Node& access);

/// The options of a load that have no field in `ir::Attributes`.
struct LoadHints {
  tiles::Place place;
  int edge_rows;

  static LoadHints of(const ir::Node& load);
  std::vector<int> encoded() const { return {static_cast<int>(place), edge_rows}; }
};

/// Marks the trace as one with tiles, and gives what it records besides its nodes.
Extras& extras_of(dsl::Trace& trace);

/// Records an op whose result is a tile of this dtype and shape.
Val record_value(dsl::Trace& trace, Kind kind, DType dtype, Shape shape, std::vector<Id> operands,
                 ir::Attributes attributes = {});
void record_statement(dsl::Trace& trace, Kind kind, Shape shape, std::vector<Id> operands,
                      ir::Attributes attributes = {});

/// Rejects a shape that no tile can have.
Shape checked(const dsl::Trace& trace, tiles::Shape shape);
/// Resolves an operand that must be a tile or a scalar, and not a vector.
Id resolve_tile(dsl::Trace& trace, const Operand& operand);

}  // namespace lanewise::tiles_internal
