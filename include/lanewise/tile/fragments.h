#pragma once

#include <deque>
#include <functional>
#include <optional>

#include <lanewise/dsl/view.h>
#include <lanewise/tile/crew.h>

// MMA fragments: a matrix, usually an accumulator, that is spread over the registers of a `Crew`.
// Each thread holds some columns of some rows, and sees its part of a row as an ordinary vector. So
// masks, softmax and epilogues are plain code that is the same for every matrix unit.

namespace [[gnu::visibility("default")]] lanewise {

/// A row of which this thread holds a part. It is valid for every `Fragments` with the same crew
/// and number of rows.
struct HeldRow {
  Val index;
  int slot = 0;  ///< Which of the thread's rows it is, if they are in registers.
};

/// The columns that this thread holds within some range of a row.
class HeldColumns {
 public:
  int width() const { return runs_ * run_; }
  /// How many of the thread's elements of the row come before these.
  int skipped() const { return skipped_; }
  /// The column indices, as a vector of i32.
  Val indices(SourceLocation where = SourceLocation::here()) const;
  /// A bool for each column: whether it is in [`first`, `end`).
  Val within(const Operand& first, const Operand& end) const;

  /// Loads row[column + `offset`] for each column, as for a bias. `row` has rank 1. An element is
  /// zero if it is past the end or its mask is false. The mask is one bool, or one per column.
  Val load(const View& row, const Operand& offset, const Operand& mask) const;
  /// Stores to row[column + `offset`] if the single bool `mask` holds, skipping elements past the
  /// end. `offset` must be a multiple of 16 bytes.
  void store(const View& row, const Operand& offset, const Val& values, const Operand& mask) const;

 private:
  friend class Fragments;

  HeldColumns(const Val& start, int skipped, int run, int runs)
      : start_(start), skipped_(skipped), run_(run), runs_(runs) {}

  Val distances() const;

  Val start_;
  int skipped_;
  int run_;  // Adjacent columns in one run. The runs start 8 columns apart.
  int runs_;
};

/// A matrix in the crew's registers, or in a private array on a CPU. It starts as zeros.
class Fragments {
 public:
  /// `rows` must be a multiple of 16 * `crew.down`, except for a `wide_fma` crew. `columns` must be
  /// a multiple of 8 * `crew.across`. A thread may hold up to 256 elements of a row.
  Fragments(const Crew& crew, int rows, int columns, DType dtype = f32,
            SourceLocation where = SourceLocation::here());

  const Crew& crew() const { return crew_; }
  DType dtype() const { return dtype_; }
  int rows() const { return rows_; }
  int columns() const { return columns_; }

  /// Declares that only the first `count` rows or columns are needed, as in a partial tile. Later
  /// operations may skip the others.
  void limit_rows(const Operand& count);
  void limit_columns(const Operand& count);

  /// Calls `body` for each row of which this thread holds a part. It may be unrolled, or traced
  /// once as a device loop.
  void for_each_row(const std::function<void(const HeldRow&)>& body,
                    SourceLocation where = SourceLocation::here()) const;

  HeldColumns held(SourceLocation where = SourceLocation::here()) const;
  /// The thread's columns among the `count` that start at `first`. Both are multiples of 8, and
  /// `first` is relative to the subgroup's share.
  HeldColumns held(int first, int count, SourceLocation where = SourceLocation::here()) const;

  Val get(const HeldRow& row, SourceLocation where = SourceLocation::here()) const;
  Val get(const HeldRow& row, const HeldColumns& columns,
          SourceLocation where = SourceLocation::here()) const;
  void set(const HeldRow& row, const Operand& values);
  /// Sets a row from a matrix twice as wide, as a SwiGLU epilogue does. `values` has one result for
  /// each pair of adjacent columns that the thread holds of the wider matrix. It shuffles, so the
  /// threads that share the row must call it together.
  void set_from_pairs(const HeldRow& row, const Val& values,
                      SourceLocation where = SourceLocation::here());

  /// Reduces a scalar over the threads that share a row, as for a row max, and returns the result
  /// to all of them. It needs `crew.across` of 1.
  Val across_row(const Operand& value, Combine combine) const;
  /// Whether this thread holds the first column of its subgroup's share.
  Val leads_row(SourceLocation where = SourceLocation::here()) const;

  // The register layout, for code that issues MMA instructions itself.

  /// The first row of the subgroup's first band, and the first column of its share.
  const Val& first_row() const { return first_row_; }
  const Val& first_column() const { return first_column_; }
  /// A *slot* is one of the thread's rows. Each band of 16 has two, which are 8 rows apart.
  HeldRow row(int slot) const;
  int slots() const { return rows_ / crew_.down / 8; }
  int blocks_across() const { return columns_ / crew_.across / 8; }
  /// The thread's two adjacent elements of an 8 x 8 block. 16-bit elements are packed in one u32.
  Var& block(int slot, int column) { return blocks_[slot * blocks_across() + column]; }
  /// For a `wide_fma` crew: the whole matrix in row-major order, and the limits set on it.
  const View& array() const { return *array_; }
  Val rows_that_matter() const { return row_limit_.value_or(Val(rows_, {})); }
  Val columns_that_matter() const { return column_limit_.value_or(Val(columns_, {})); }

 private:
  Crew crew_;
  int rows_;
  int columns_;
  DType dtype_;
  Val subgroup_;
  Val first_row_;
  Val first_column_;
  std::deque<Var> blocks_;
  std::optional<View> array_;
  std::optional<Val> row_limit_;
  std::optional<Val> column_limit_;
};

/// One f32 per row of a `Fragments`, such as online softmax's row max or row sum. Each thread that
/// shares a row has its own copy.
class RowValues {
 public:
  RowValues(const Fragments& matrix, const Operand& first);

  Val get(const HeldRow& row, SourceLocation where = SourceLocation::here()) const;
  void set(const HeldRow& row, const Operand& value);

 private:
  std::deque<Var> values_;
  std::optional<View> array_;
};

}  // namespace lanewise
