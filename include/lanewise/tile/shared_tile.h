#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/dsl/view.h>
#include <lanewise/tile/crew.h>

namespace [[gnu::visibility("default")]] lanewise {

enum class Side : uint8_t { left, right };

/// The shape of an MMA operand: A is `Side::left`, and B is `Side::right`. A product adds left(m,
/// k) * right(n, k) to the accumulator at (m, n).
struct TileShape {
  DType dtype = f32;
  Side side = Side::left;
  int extent = 0;  ///< Block M for a left tile, and block N for a right one. `depth` is block K.
  int depth = 0;
  /// The source is [extent, depth] (K-major), or [depth, extent] if this is set. A row of the
  /// source tile must take a multiple of 32 bytes.
  bool transposed = false;

  int source_rows() const { return transposed ? depth : extent; }
  int source_columns() const { return transposed ? extent : depth; }
  bool operator==(const TileShape&) const = default;
};

/// A tile's origin in a view, whose last two axes are the matrix. Elements outside the view read as
/// zero.
struct TileCorner {
  View view;
  /// An index for each axis. The row may be negative. The column must be a multiple of 16 bytes.
  std::vector<Val> position;
  /// Whether a load's column may be negative, which costs it a comparison.
  bool may_start_before = false;
};

/// One source row, as a view of rank 1. It reads as zeros where `exists` is false.
struct SourceRow {
  View view;
  Val exists;
};

/// A gathered source: `row_at` gives each row of the tile, as for a paged KV cache or MoE tokens.
struct TileRows {
  std::function<SourceRow(const Val& row)> row_at;
  Val first_column;
  bool may_start_before = false;  ///< As in `TileCorner`.
};

/// An MMA operand in shared memory, in the layout that its crew reads fastest: swizzled against
/// bank conflicts on a GPU, and packed as f32 on a CPU.
class SharedTile {
 public:
  /// Allocates `copies` buffers, such as a pipeline's stages. This object refers to the first.
  SharedTile(std::string_view name, const Crew& crew, const TileShape& shape, int copies = 1,
             SourceLocation where = SourceLocation::here());

  /// The shared memory that one buffer takes.
  static int bytes(const Crew& crew, const TileShape& shape);

  const Crew& crew() const { return crew_; }
  const TileShape& shape() const { return shape_; }
  const View& array() const { return array_; }
  /// The index in `array()` at which this buffer starts.
  const Val& start() const { return start_; }

  /// Prefetches part `part`, of `parts` equal ones, of the data that the tile will hold next.
  using LookAhead = std::function<void(const Val& part, int parts)>;
  SharedTile copy(const Val& which, LookAhead look_ahead = {}) const;
  /// The CPU's product calls this throughout its loop, in place of an asynchronous copy.
  void look_ahead(const Val& part, int parts) const {
    if (look_ahead_) look_ahead_(part, parts);
  }

  /// A cooperative load by all threads of the group, with cp.async where possible. `finish_loads`
  /// must follow. Rows that are declared aligned to 16 bytes load fastest.
  void load(const TileCorner& source, SourceLocation where = SourceLocation::here()) const;
  void load(const TileRows& source, SourceLocation where = SourceLocation::here()) const;

 private:
  SharedTile(const SharedTile& first, const Val& start, LookAhead look_ahead)
      : crew_(first.crew_),
        shape_(first.shape_),
        array_(first.array_),
        start_(start),
        look_ahead_(std::move(look_ahead)) {}

  Crew crew_;
  TileShape shape_;
  View array_;
  Val start_;
  LookAhead look_ahead_;
};

/// Waits for all earlier tile loads, and makes them visible to the crew. It contains a barrier.
void finish_loads(const Crew& crew, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
