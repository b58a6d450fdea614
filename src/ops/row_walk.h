#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include <lanewise/dsl/kernel.h>
#include <lanewise/tile/row.h>

#include "ops/tuning.h"

// How a grid covers the rows of tensors of one shape. The order in which a row is reduced depends
// on its length and dtype alone, and not on its layout or on the other rows.

namespace lanewise::ops {

struct RowWalk {
  RowShape shape;
  int threads = 1;  ///< 0 if the launch chooses.
  DType index_type = i32;
  int rank = 2;
  Layout layout = Layout::rows;
  bool is_aligned = true;
  bool is_split = false;  ///< Whether each row is cut into parts, which different groups take.
  CacheHint cache = CacheHint::normal;  ///< For a result of the rows' size.

  /// For a view that has the rows.
  ViewSpec view(std::string_view may_alias = {}) const {
    return {rank, layout, is_aligned ? 16 : 0, may_alias};
  }
  /// For a view with the rows' leading axes and any strides.
  ViewSpec any_view() const { return {rank, Layout::strided}; }

  bool operator==(const RowWalk&) const = default;
};

/// What an op is given.
struct RowWork {
  DType dtype = f32;
  int64_t rows = 1;
  int64_t length = 1;
  RowWalk form;  ///< Its shape is yet to be chosen.
  /// If not, one group loops over a long row.
  bool may_split = true;
  /// If not, rows that are not aligned go an element at a time, and in another order.
  bool may_stripe = true;
  bool may_use_vectors = true;

  /// The first tensor has the dtype. Undefined ones are left out.
  static RowWork on(const Tuning& tuning, std::initializer_list<const Tensor*> tensors);
};

/// The lines of a tensor cut into parts, and a grid for them.
struct Cut {
  LaunchShape launch;
  int64_t parts = 1;
  std::optional<Scalar> part_length;
  std::optional<Scalar> band;

  /// Adds the scalars that a walk declares.
  void record(Commands& commands, const KernelDef& kernel, std::vector<Argument> arguments) const;
};

struct RowWalkPlan {
  RowWalk walk;
  Cut cut;
};

RowWalkPlan plan_row_walk(const Tuning& tuning, const RowWork& work);

/// Declares the launch contract. It must come before the first view.
void declare_walk(Kernel& k, const RowWalk& walk);

struct RowPart {
  Val row;
  Val part;
  Row elements;
  Val is_real;  ///< False for a team past the last row, whose `elements` are empty.
};

/// Calls `body` for this thread's rows of `x`, or parts of rows. `group` replaces the group's id.
void for_each_row(const RowWalk& walk, const View& x,
                  const std::function<void(const RowPart&)>& body,
                  const std::optional<Val>& group = {});

}  // namespace lanewise::ops
