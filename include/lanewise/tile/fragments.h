#pragma once

#include <deque>
#include <functional>
#include <optional>

#include <lanewise/dsl/view.h>
#include <lanewise/tile/crew.h>

// Matrices that a crew holds. Each thread has some of the columns of some of the rows, and works on
// its part of a row as on any vector. So masks, softmax and epilogues are plain code, which is the
// same for every matrix unit.

namespace [[gnu::visibility("default")]] lanewise {

/// A row of which the thread holds a part. It serves all matrices with that crew and height.
struct HeldRow {
  Val index;
  int slot = 0;  ///< Among the thread's rows, where those are registers.
};

/// The columns that the thread holds, in some stretch of a row.
class HeldColumns {
 public:
  int width() const { return runs_ * run_; }
  /// As a vector of i32.
  Val indices(SourceLocation where = SourceLocation::here()) const;
  /// For each, whether it is from `first` up to `end`.
  Val within(const Operand& first, const Operand& end) const;

  /// The elements of a view of rank 1 at these columns plus `offset`. Those that are past its end,
  /// or whose mask is false, are zero. The mask is a bool, or one for each column.
  Val load(const View& row, const Operand& offset, const Operand& mask) const;
  /// Stores those that are not past the end, if the bool holds. `offset` is a multiple of 16 bytes.
  void store(const View& row, const Operand& offset, const Val& values, const Operand& mask) const;

 private:
  friend class Fragments;

  HeldColumns(const Val& start, int skipped, int run, int runs)
      : start_(start), skipped_(skipped), run_(run), runs_(runs) {}

  Val distances() const;

  Val start_;
  int skipped_;  // The thread's elements of the row before these.
  int run_;      // Adjacent elements. Each run starts a block after the last.
  int runs_;
};

/// A matrix in the crew's registers, or in a CPU thread's own memory. It starts as zeros.
class Fragments {
 public:
  /// But for a wide crew, the rows are a multiple of 16 `crew.down`. The columns are a multiple of
  /// 8 `crew.across`. A thread may hold up to 256 elements of a row.
  Fragments(const Crew& crew, int rows, int columns, DType dtype = f32,
            SourceLocation where = SourceLocation::here());

  const Crew& crew() const { return crew_; }
  DType dtype() const { return dtype_; }
  int rows() const { return rows_; }
  int columns() const { return columns_; }

  /// Says that only the first `count` rows or columns matter. The others may be skipped from here
  /// on.
  void limit_rows(const Operand& count);
  void limit_columns(const Operand& count);

  /// The body may be traced for each row, or once as a device loop.
  void for_each_row(const std::function<void(const HeldRow&)>& body,
                    SourceLocation where = SourceLocation::here()) const;

  HeldColumns held(SourceLocation where = SourceLocation::here()) const;
  /// Among `count` columns from `first` on, which count within the subgroup's share, in eights.
  HeldColumns held(int first, int count, SourceLocation where = SourceLocation::here()) const;

  Val get(const HeldRow& row, SourceLocation where = SourceLocation::here()) const;
  Val get(const HeldRow& row, const HeldColumns& columns,
          SourceLocation where = SourceLocation::here()) const;
  void set(const HeldRow& row, const Operand& values);
  /// From a value for each two adjacent columns that the thread holds of a matrix twice as wide.
  /// The threads that share the row must call it together.
  void set_from_pairs(const HeldRow& row, const Val& values,
                      SourceLocation where = SourceLocation::here());

  /// Combines a scalar over the threads that share a row, and gives the result to all of them. It
  /// needs a crew with one subgroup across.
  Val across_row(const Operand& value, Combine combine) const;
  /// Whether this thread holds the first column of its subgroup's share.
  Val leads_row(SourceLocation where = SourceLocation::here()) const;

  // The layout, for code that calls a matrix unit itself.

  /// The first row of the subgroup's first band, and the first column of its share.
  const Val& first_row() const { return first_row_; }
  const Val& first_column() const { return first_column_; }
  /// The thread's row of that slot. Each band has two.
  HeldRow row(int slot) const;
  int slots() const { return rows_ / crew_.down / 8; }
  int blocks_across() const { return columns_ / crew_.across / 8; }
  /// The thread's two elements of a block of 8 x 8, which are one u32 if they have 16 bits.
  Var& block(int slot, int column) { return blocks_[slot * blocks_across() + column]; }
  /// For a wide crew, the whole matrix in row-major order, and the part that matters.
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

/// An f32 for each row of a matrix. Each thread that shares a row has its own.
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
