#pragma once

#include <functional>
#include <vector>

#include "ops/row_walk.h"

// How a grid covers the columns of matrices. A thread walks down a few, so that its subgroup reads
// a whole strip of each row, and no thread needs another's result.

namespace lanewise::ops {

struct ColumnWalk {
  DType index_type = i32;
  int rank = 3;
  int width = 1;
  /// Whether a thread's columns lie a subgroup apart, which coalesces at any address. Otherwise
  /// they are adjacent, and one access takes them.
  bool is_striped = false;
  int threads = subgroup_size;

  ViewSpec view(DType dtype, std::string_view may_alias = {}) const;
  ViewSpec any_view() const { return {rank, Layout::strided}; }

  bool operator==(const ColumnWalk&) const = default;
};

struct ColumnWalkPlan {
  ColumnWalk walk;
  Cut cut;
};

/// For tensors of one shape, whose last axis but one is walked down.
ColumnWalkPlan plan_column_walk(const Tuning& tuning, std::initializer_list<const Tensor*> tensors);

/// Declares the launch contract. It must come before the first view.
void declare_walk(Kernel& k, const ColumnWalk& walk);

/// One part of this thread's columns of `x`. A thread that has none ends.
class Columns {
 public:
  using Body = std::function<void(const Val& first_row, const std::vector<Val>& rows)>;

  Columns(Kernel& k, const ColumnWalk& walk, const View& x);

  const Val& part() const { return part_; }
  /// In a view with the same matrices and columns.
  Val load(const View& view, const Val& row) const;
  void store(const View& view, const Val& row, const Val& values) const;

  /// Calls `body` for the rows of the part, from the top, a few at a time. A sum is more accurate
  /// if it adds those up first.
  void for_each(const Body& body) const;

 private:
  Val striped_column(int i) const;

  ColumnWalk walk_;
  View x_;
  Val part_length_;
  Val parts_;
  Val strips_;
  Val unit_;  // A strip of a band, for one subgroup.
  Val band_;  // A part of a matrix.
  Val matrix_;
  Val part_;
  Val column_;
};

}  // namespace lanewise::ops
