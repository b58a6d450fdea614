#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <lanewise/dsl/view.h>
#include <lanewise/tile/crew.h>

namespace [[gnu::visibility("default")]] lanewise {

enum class Side : uint8_t { left, right };

/// One factor of a product, which adds left(row, k) * right(column, k) to the sum (row, column).
struct TileShape {
  DType dtype = f32;
  Side side = Side::left;
  int extent = 0;  ///< The product's rows for a left tile, and its columns for a right one.
  int depth = 0;
  /// Its source is [extent, depth], or [depth, extent] if this is set. The last of the two must
  /// take a multiple of 32 bytes.
  bool transposed = false;

  int source_rows() const { return transposed ? depth : extent; }
  int source_columns() const { return transposed ? extent : depth; }
};

/// Where a tile starts in the last two axes of a view. What lies outside the view reads as zero.
struct TileCorner {
  View view;
  /// On each axis. The row may be negative. The column is not, and is a multiple of 16 bytes.
  std::vector<Val> position;
};

/// A row of rank 1, which reads as zeros unless it exists.
struct SourceRow {
  View view;
  Val exists;
};

/// A source whose rows may lie anywhere.
struct TileRows {
  std::function<SourceRow(const Val& row)> row_at;
  Val first_column;
};

/// A factor in shared memory, in the layout that its crew reads fastest: swizzled on a GPU, and
/// packed as f32 on a CPU.
class SharedTile {
 public:
  /// Declares room for `copies` tiles, and is the first of them.
  SharedTile(std::string_view name, const Crew& crew, const TileShape& shape, int copies = 1,
             SourceLocation where = SourceLocation::here());

  /// What one copy takes.
  static int bytes(const Crew& crew, const TileShape& shape);

  const Crew& crew() const { return crew_; }
  const TileShape& shape() const { return shape_; }
  const View& array() const { return array_; }
  /// The index in the array at which this copy starts.
  const Val& start() const { return start_; }

  /// Asks the caches for one of so many equal parts of what will next be loaded into the tile.
  using LookAhead = std::function<void(const Val& part, int parts)>;
  SharedTile copy(const Val& which, LookAhead look_ahead = {}) const;
  /// A CPU's product calls this all along, which is its way to copy in the background.
  void look_ahead(const Val& part, int parts) const {
    if (look_ahead_) look_ahead_(part, parts);
  }

  /// Every thread of the group takes part, and `finish_loads` must follow. Rows that are declared
  /// aligned to 16 bytes load fastest.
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

/// Makes all loads of tiles so far visible to the crew. It contains a barrier.
void finish_loads(const Crew& crew, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
