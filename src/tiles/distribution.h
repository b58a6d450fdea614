#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <lanewise/dsl/async.h>
#include <lanewise/tile/fragments.h>

#include "tiles/plan.h"

// How a tile is spread over the threads of a group, which Triton calls a layout. All tiles of a
// kernel are spread in the same way, so elementwise ops and broadcasts never move data. A tile of
// one row or one column is held by every thread that would hold a part of it in a larger tile.

namespace lanewise::tiles_internal {

/// The barrier of the threads that compute. Beside a producer warp, it is an mbarrier.
class CrewBarrier {
 public:
  /// With a producer, a `barrier` of the whole group must follow before the first `wait`.
  explicit CrewBarrier(const Plan& plan);
  void wait();

 private:
  int threads_;
  std::optional<PhaseBarriers> phases_;
  std::optional<Var> parity_;
};

/// What one thread computes at once: some columns of one row, as `runs` runs of `run` adjacent
/// columns that start `gap` apart.
struct Patch {
  Val row;
  Val column;
  int run = 1;
  int runs = 1;
  int gap = 0;
  /// In registers: which of the thread's rows it is, and how many of its runs come before.
  int slot = 0;
  int first_run = 0;
  Val has_row = Val(true);   ///< False for a row of padding.
  std::optional<int> limit;  ///< The tile's columns, if the patch may reach past them.
  Val is_owner = Val(true);  ///< Of the threads that hold these elements, it is true for one.

  int width() const { return run * runs; }
  /// From `column` to each column, plus `start`, as a vector of i32.
  Val distances(const Operand& start = 0) const;
  /// A bool, or one for each column: whether it is an element of the tile, and not padding.
  Val is_real() const;
  /// The part of a smaller tile that is broadcast to this patch.
  Patch within(Shape shape) const;
  /// Repeats a scalar for each column.
  Val widened(const Val& values) const;
};

/// Where a stored tile or a variable lives.
class Storage {
 public:
  virtual ~Storage() = default;
  virtual Val get(const Patch& patch) const = 0;
  virtual void set(const Patch& patch, const Val& values) = 0;

  /// Set if the storage was allocated for a product.
  std::unique_ptr<Fragments> fragments;
};

class Distribution {
 public:
  using Visit = std::function<void(const Patch&)>;
  using Values = std::function<Val(const Patch&)>;

  virtual ~Distribution() = default;

  /// Covers the thread's part of a tile. A patch has at most `most_runs` runs.
  virtual void for_each_patch(Shape shape, const Visit& visit, int most_runs = INT32_MAX) = 0;
  /// For a product, the storage has `fragments` and starts as zeros.
  virtual std::unique_ptr<Storage> allocate(DType dtype, Shape shape,
                                            bool is_for_product = false) = 0;

  /// Reduces a tile along an axis, but only over what each thread holds.
  virtual void reduce_own(Storage& result, DType dtype, Shape shape, int axis, Combine combine,
                          const Values& values) = 0;
  /// Completes that reduction across threads, in place or in new storage. `shape` is that of the
  /// result, and `site` is the node for which this is done.
  virtual std::shared_ptr<Storage> reduce_across(Id site, std::shared_ptr<Storage> own, Shape shape,
                                                 int axis, Combine combine) = 0;

  /// Stores a tile of `shape`, of which `values` gives half as many columns as a patch of the tile
  /// of twice the width has. It gives null if that would have to go through shared memory.
  virtual std::unique_ptr<Storage> store_halves(DType dtype, Shape shape, const Values& values) = 0;

  /// The rows that are needed, which only a CPU heeds.
  std::optional<Val> row_limit;
};

/// A GPU's tiles, in registers: in the fragments of the matrix unit if the kernel has products, and
/// otherwise by `Blocking`.
std::unique_ptr<Distribution> distribute_to_registers(const Plan& plan, CrewBarrier& barrier);
/// A CPU's tiles, as row-major arrays of its one thread.
std::unique_ptr<Distribution> distribute_to_arrays();

}  // namespace lanewise::tiles_internal
