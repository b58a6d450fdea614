#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/dsl/control.h>
#include <lanewise/dsl/view.h>
#include <lanewise/tile/pipeline.h>

// Tiles as values, as in Triton. A tile is a matrix that a whole group (thread block) holds. It is
// an ordinary `Val`, so every elementwise function takes it, a `Var` can hold it, and as the index
// of `View::load` or `View::store` it gathers or scatters. Shapes broadcast as in NumPy, and a tile
// of 1 x 1 is a scalar.
//
// When the trace ends, the layer looks at the whole kernel. It chooses the matrix unit, the number
// of threads, where each tile lives and how loads run ahead, and inserts the barriers and waits.
// Thread-level code may stand anywhere between tile operations, but all threads must reach each of
// those together, and pass it the same scalars. A store, an atomic or a message that would be the
// same in all threads runs once for the group.

namespace [[gnu::visibility("default")]] lanewise {
namespace tiles {

struct Shape {
  int rows = 1;
  int columns = 1;

  bool operator==(const Shape&) const = default;
};

/// 1 x 1 for a value that is not a tile.
Shape shape_of(const Operand& value);

/// Broadcasts a number, a scalar or a smaller tile.
Val full(Shape shape, const Operand& value);
Val zeros(Shape shape, DType dtype = f32, SourceLocation where = SourceLocation::here());
/// The `count` x 1 tile of 0, 1, 2 and so on, in the kernel's index type.
Val row_index(int count, SourceLocation where = SourceLocation::here());
/// The same as a tile of 1 x `count`.
Val column_index(int count, SourceLocation where = SourceLocation::here());

/// `column_index` as a sum of two i32 tiles: one that is the same in all of a thread's columns, and
/// one whose elements are constants in each thread. Arithmetic on the first is done once for each
/// row, which saves instructions and registers in a hot loop.
std::pair<Val, Val> split_column_index(int count, SourceLocation where = SourceLocation::here());

/// The position of a tile's first element, with an integer for each axis of the view. The tile
/// lies along the last two axes, where it may reach outside the view on any side. In a view of rank
/// 1, it is one row or one column.
///
/// To gather or scatter rows, give a tile of `rows` x 1 for any axis but the last, or for the last
/// too if the tile has one column. It holds that index for each row, and a row is outside the view
/// if such an index is.
using Corner = std::vector<Operand>;

/// Where operand A of a product waits, if it is not loaded by a `pipeline`.
enum class Place : uint8_t { automatic, registers, shared };

struct LoadOptions {
  std::optional<Operand> fill;  ///< The value of elements outside the view. Zero if absent.
  CacheHint cache = CacheHint::normal;
  Place place = Place::automatic;
  /// If not 0, a multiple of 8. When no more rows than this are inside the view, the rest of the
  /// tile may be left unspecified, which makes a TMA load faster.
  int edge_rows = 0;
};

Val load(const View& view, const Corner& corner, Shape shape, const LoadOptions& options = {},
         SourceLocation where = SourceLocation::here());
/// Casts the tile to the view's dtype, and stores the elements that are inside the view and for
/// which `mask` is true.
void store(const View& view, const Corner& corner, const Operand& tile, const Operand& mask = true);
/// Like `store`, but adds each element atomically.
void atomic_add(const View& view, const Corner& corner, const Operand& tile,
                const Operand& mask = true);

struct DotOptions {
  /// Only this many of the result's columns are needed, so a CPU may skip the others.
  std::optional<Operand> columns;
};

/// The matrix product of M x K and K x N tiles of f32, f16 or bf16, as a tile of f32. Sizes
/// that are multiples of 16 work on every target. `sums + dot(a, b)` accumulates on the matrix
/// unit.
Val dot(const Operand& a, const Operand& b, const DotOptions& options = {});
/// It costs nothing between a `load` and a `dot`. Elsewhere it goes through shared memory.
Val transpose(const Operand& tile);

/// Combines the elements along an axis, which keeps a size of 1: with axis 1, each row gives one
/// value. Without an axis, the result is a scalar. f16 and bf16 combine in f32 and round once. A
/// sum of bools, or of integers below 32 bits, is an i32.
Val reduce(const Operand& tile, Combine combine, std::optional<int> axis = std::nullopt);

/// The index along an axis of the first maximum, in the kernel's index type.
Val argmax(const Operand& tile, int axis);

/// The even columns and the odd columns, as two tiles of half the width. It is meant for SwiGLU on
/// interleaved weights, and computes on both halves before it moves anything between threads.
std::pair<Val, Val> split_pairs(const Operand& tile);

/// Declares that only the first `count` rows of each tile are needed, until the end of the
/// enclosing body. A CPU may then skip the others.
void limit_rows(const Operand& count);

/// Drops to threads: calls `body` with a tile as the matrix unit holds it, in a kernel that has a
/// product. The body is traced after the kernel's function has returned, so it must capture by
/// value. It can use any scalar or view that is visible here, but no tile, `Var` or barrier.
void with_fragments(const Operand& tile, std::function<void(const Fragments&)> body);

/// A device loop for a `for` statement, whose body gets a `Position`.
template <class Position>
class Loop {
 public:
  /// It is called at the start of the body, with the counter.
  using Locate = std::function<Position(const Val& counter)>;

  Loop(const Val& start, const Val& stop, const Val& step, int unroll, SourceLocation where,
       Locate locate)
      : range_(Range(start, {stop, where}, step, unroll).unguarded()), locate_(std::move(locate)) {}

  struct Iterator {
    Range::Iterator counter;
    const Locate& locate;

    Position operator*() const { return locate(*counter); }
    void operator++() const { ++counter; }
    bool operator!=(Range::End end) const { return counter != end; }
  };
  Iterator begin() { return {range_.begin(), locate_}; }
  Range::End end() const { return {}; }

 private:
  Range range_;
  Locate locate_;
};

/// A loop like `range` in which the loads that feed a `dot` run several steps ahead: by TMA from a
/// producer warp, by cp.async, or as a CPU's prefetches. That needs a corner that follows from the
/// counter, from what does not change in the loop, and from views that are only read. Any other
/// load waits for its data. The loop cannot be left early, and cannot hold another pipeline.
Loop<Val> pipeline(const Operand& start, const Operand& stop, int step);
Loop<Val> pipeline(const Operand& stop, int step);

struct Origin {
  Val row;
  Val column;
};
struct BatchOrigin {
  Val matrix;
  Val row;
  Val column;
};

/// A persistent loop that shares the tiles of a matrix among the groups along x, in an order that
/// suits the L2 cache. Any number of groups covers the matrix, and `Grid::automatic` picks one.
Loop<Origin> grid(const View& matrix, Shape tile, SourceLocation where = SourceLocation::here());
Loop<Origin> grid(const Operand& rows, const Operand& columns, Shape tile);
/// The same for a batch of matrices.
Loop<BatchOrigin> grid(const Operand& matrices, const Operand& rows, const Operand& columns,
                       Shape tile);

/// Overrides of what the layer chooses for the whole kernel.
struct Options {
  /// By default, the fastest that keeps the operands' precision. `mma` computes f32 as TF32 on
  /// CUDA. With `fma` or `wide_fma`, operand A may be f32 while B is f16 or bf16.
  std::optional<MatrixUnit> unit;
  /// The subgroups (warps) that compute. A producer warp is not counted.
  std::optional<int> subgroups;
  /// The buffers for each tile that a `pipeline` loads.
  std::optional<int> stages;
  /// Whether a producer warp loads by TMA (warp specialization). By default, wherever that is
  /// possible: for WGMMA, if no pipeline gathers rows and its views are aligned to 16 bytes.
  std::optional<bool> producer;
  /// Whether a store goes through shared memory and TMA, where that is possible. The view's rows
  /// must then be a multiple of 16 bytes long.
  std::optional<bool> async_store;
  /// Groups per thread block cluster. `grid` gives them tiles that lie below one another, so the
  /// last may be wholly outside the matrix. TMA multicasts each load that does not depend on the
  /// row. It is ignored without a producer, or if the groups may take different steps.
  int cluster = 1;

  /// The same choices as a pipeline of the tile parts has.
  static Options of(const PipelineSpec& spec) {
    return {spec.crew.unit, spec.crew.subgroups(), spec.stages,
            spec.boxes,     std::nullopt,          spec.cluster};
  }

  bool operator==(const Options&) const = default;
};

/// It may be called once, anywhere in the kernel.
void configure(const Options& options, SourceLocation where = SourceLocation::here());

}  // namespace tiles
}  // namespace lanewise
