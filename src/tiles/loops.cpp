// The pipelined loop and the persistent grid.

#include <algorithm>
#include <cstdlib>

#include <lanewise/dsl.h>

#include "base/fail.h"
#include "tiles/record.h"

namespace lanewise {
namespace {

using dsl::Trace;
using tiles_internal::Kind;

Val scalar_index(Trace& trace, const Operand& given) {
  const Val index = trace.wrap(
      trace.resolve_integer(given, trace.builder().signature().index_type, "a loop's bound"));
  if (index.width() != 1 || trace.shape_of(index).is_tile())
    trace.reject("a loop's bound must be a scalar");
  return index;
}

void note_rounds(const Val& rounds, bool spans_groups) {
  Trace& trace = Trace::at(SourceLocation{});
  tiles_internal::extras_of(trace).flops.note_loop(trace, rounds, spans_groups);
}

/// A static tile scheduler with grouped rasterization, as in Triton's GROUP_M or CUTLASS's swizzle.
/// Tiles are numbered down a stripe and then across it. With stripes that are 2 tiles high:
///
///     0  2  4
///     1  3  5
///     6  8 10
///     7  9 11
///
/// Tiles that run at the same time then share both rows of a and columns of b in the L2 cache. A
/// cluster takes a stack of tiles under one number.
class TileScheduler {
 public:
  TileScheduler(Trace& trace, const Val& matrices, const Val& rows, const Val& columns,
                ir::Shape tile)
      : tile_(tile),
        cluster_(tiles_internal::record_value(trace, Kind::cluster_size, i32, {}, {})),
        rank_(tiles_internal::record_value(trace, Kind::cluster_rank, i32, {}, {})),
        stack_rows_(to_index(cluster_) * tile.rows),
        down_(ceil_div(rows, stack_rows_)),
        across_(ceil_div(columns, tile.columns)),
        count_(matrices * down_ * across_) {
    const Val groups = count_ * to_index(cluster_);
    tiles_internal::record_statement(trace, Kind::grid, {}, {trace.unwrap(groups)});
  }

  Val first() const { return to_index(group_id() / cluster_); }
  Val count() const { return count_; }
  Val step() const { return to_index(group_count() / cluster_); }

  tiles::BatchOrigin in_batch(const Val& number) const {
    const Val matrix = number / (down_ * across_);
    const auto [row, column] = in_matrix(number - matrix * down_ * across_);
    return {matrix, row, column};
  }

  tiles::Origin in_matrix(const Val& number) const {
    constexpr int stripe_rows = 2048;
    const Val full_height = max(stripe_rows / stack_rows_, 1);
    const Val top = number / (full_height * across_) * full_height;
    const Val height = min(full_height, down_ - top);
    const Val in_stripe = number - top * across_;
    const Val across = in_stripe / height;
    const Val row = (top + in_stripe - across * height) * stack_rows_;
    // The max changes nothing, but shows that a TMA store can take the position.
    return {max(row + to_index(rank_) * tile_.rows, 0), max(across * tile_.columns, 0)};
  }

 private:
  ir::Shape tile_;
  Val cluster_;
  Val rank_;
  Val stack_rows_;
  Val down_;
  Val across_;
  Val count_;
};

template <class Position>
tiles::Loop<Position> persistent_loop(const Operand& matrices, const Operand& rows,
                                      const Operand& columns, tiles::Shape tile,
                                      Position (TileScheduler::*locate)(const Val&) const) {
  const SourceLocation where = rows.where();
  Trace& trace = Trace::at(where);
  const ir::Shape shape = tiles_internal::checked(trace, tile);
  const std::array extents{scalar_index(trace, matrices), scalar_index(trace, rows),
                           scalar_index(trace, columns)};
  const CalledFrom called(where);
  const TileScheduler scheduler(trace, extents[0], extents[1], extents[2], shape);
  return {scheduler.first(), scheduler.count(), scheduler.step(), 0, where, [=](const Val& number) {
            const CalledFrom in_body(where);
            const Val elements =
                cast(extents[0], f64) * cast(extents[1], f64) * cast(extents[2], f64);
            note_rounds(elements / (shape.rows * shape.columns), true);
            return (scheduler.*locate)(number);
          }};
}

}  // namespace

tiles::Loop<Val> tiles::pipeline(const Operand& start, const Operand& stop, int step) {
  const SourceLocation where = stop.where();
  Trace& trace = Trace::at(where);
  if (step == 0 || step == INT32_MIN)
    trace.reject(fmt::format("a pipeline cannot have a step of {}", step));
  const std::vector<ir::Id> bounds = trace.unify({&start, &stop});
  for (const ir::Id bound : bounds) scalar_index(trace, trace.wrap(bound));
  const Val first = trace.wrap(bounds[0]);
  const Val end = trace.wrap(bounds[1]);
  const CalledFrom called(where);
  const Val& low = step > 0 ? first : end;
  const Val distance = max(step > 0 ? end : first, low) - low;
  const Val steps = cast(std::abs(step) == 1 ? distance : ceil_div(distance, std::abs(step)), i32);
  return {Val(0), steps, Val(1), 1, where, [=](const Val& number) {
            tiles_internal::record_statement(Trace::at(where), Kind::pipeline, {}, {});
            const CalledFrom in_body(where);
            note_rounds(cast(distance, f64) / std::abs(step), false);
            const Val moved = cast(number, first.dtype()) * std::abs(step);
            return step > 0 ? first + moved : first - moved;
          }};
}

tiles::Loop<Val> tiles::pipeline(const Operand& stop, int step) { return pipeline(0, stop, step); }

tiles::Loop<tiles::Origin> tiles::grid(const Operand& rows, const Operand& columns, Shape tile) {
  return persistent_loop(1, rows, columns, tile, &TileScheduler::in_matrix);
}

tiles::Loop<tiles::Origin> tiles::grid(const View& matrix, Shape tile, SourceLocation where) {
  if (matrix.rank() != 2)
    Trace::at(where).reject(
        fmt::format("grid() takes a view of rank 2, but got rank {}", matrix.rank()));
  return grid({matrix.extent(0), where}, matrix.extent(1), tile);
}

tiles::Loop<tiles::BatchOrigin> tiles::grid(const Operand& matrices, const Operand& rows,
                                            const Operand& columns, Shape tile) {
  return persistent_loop(matrices, rows, columns, tile, &TileScheduler::in_batch);
}

}  // namespace lanewise
