// Tiles on a CPU. The group's one thread loops over the rows of a tile, and takes each in vectors.

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "tiles/distribution.h"

namespace lanewise::tiles_internal {
namespace {

/// A patch is a few SIMD registers wide, which keeps several chains of instructions in flight.
constexpr int patch_columns = 64;

int padded_columns(Shape shape) {
  return shape.columns == 1 ? 1 : static_cast<int>(round_up(shape.columns, 8));
}

class ArrayStorage final : public Storage {
 public:
  ArrayStorage(View array, int stride) : array_(std::move(array)), stride_(stride) {}

  Val get(const Patch& patch) const override {
    return array_.load(index(patch), {.width = patch.width()});
  }
  void set(const Patch& patch, const Val& values) override {
    array_.store(index(patch), patch.widened(values));
  }

 private:
  Val index(const Patch& patch) const { return patch.row * stride_ + patch.column; }

  View array_;
  int stride_;
};

class InArrays final : public Distribution {
 public:
  void for_each_patch(Shape shape, const Visit& visit, int /*most_runs*/) override {
    for_each_row(shape, [&](const Val& row) { along_row(shape, row, visit); });
  }

  std::unique_ptr<Storage> allocate(DType dtype, Shape shape, bool is_for_product) override {
    const int stride = padded_columns(shape);
    if (!is_for_product) {
      return std::make_unique<ArrayStorage>(
          Kernel::current().private_array("tile", dtype, {int64_t{shape.rows} * stride}), stride);
    }
    auto fragments =
        std::make_unique<Fragments>(Crew{MatrixUnit::wide_fma}, shape.rows, shape.columns, dtype);
    auto storage = std::make_unique<ArrayStorage>(fragments->array(), stride);
    storage->fragments = std::move(fragments);
    return storage;
  }

  void reduce_own(Storage& result, DType dtype, Shape shape, int axis, Combine combine,
                  const Values& values) override {
    const Val identity = identity_of(combine, dtype);
    if (axis == 0) {
      along_row(shape, Val(0), [&](const Patch& patch) { result.set(patch, identity); });
      return for_each_patch(
          shape,
          [&](const Patch& patch) {
            const Patch top = patch.within({1, shape.columns});
            result.set(top, combined(result.get(top), values(patch), combine));
          },
          1);
    }
    // Whole patches are combined as vectors, so that a row needs few horizontal reductions.
    const int width = std::min(padded_columns(shape), patch_columns);
    for_each_row(shape, [&](const Val& row) {
      Var total = splat(identity, width);
      along_row(shape, row, [&](const Patch& patch) {
        const Val own = select(patch.is_real(), patch.widened(values(patch)), identity);
        const Val whole =
            own.width() == width ? own : pack({own, splat(identity, width - own.width())});
        total = padded_columns(shape) == width ? whole : combined(total, whole, combine);
      });
      result.set({row, Val(0)}, reduce(total, combine));
    });
  }

  std::shared_ptr<Storage> reduce_across(Id /*site*/, std::shared_ptr<Storage> own, Shape /*shape*/,
                                         int /*axis*/, Combine /*combine*/) override {
    return own;
  }

  std::unique_ptr<Storage> store_halves(DType dtype, Shape shape, const Values& values) override {
    std::unique_ptr<Storage> storage = allocate(dtype, shape, false);
    // The wider tile may not cover all of this one's padding, which must be initialized too.
    const Shape wide{shape.rows, 2 * shape.columns};
    if (padded_columns(wide) != 2 * padded_columns(shape))
      for_each_patch(shape, [&](const Patch& patch) { storage->set(patch, Val(dtype, 0)); }, 1);
    for_each_patch(
        wide,
        [&](const Patch& patch) {
          storage->set({patch.row, patch.column >> 1, patch.run / 2}, values(patch));
        },
        1);
    return storage;
  }

 private:
  void for_each_row(Shape shape, const std::function<void(const Val&)>& body) const {
    if (shape.rows == 1) return body(Val(0));
    const Val count = row_limit ? cast(clamp(*row_limit, 0, shape.rows), i32) : Val(shape.rows);
    for (const Val row : range(count)) body(row);
  }

  static void along_row(Shape shape, const Val& row, const Visit& visit) {
    const int whole = shape.columns / patch_columns * patch_columns;
    if (whole == patch_columns) {
      visit({row, Val(0), patch_columns});
    } else if (whole > 0) {
      for (const Val column : range(0, whole, patch_columns)) visit({row, column, patch_columns});
    }
    const int end = padded_columns(shape);
    if (end == whole) return;
    visit({.row = row,
           .column = Val(whole),
           .run = end - whole,
           .limit = end > shape.columns ? std::optional(shape.columns) : std::nullopt});
  }
};

}  // namespace

std::unique_ptr<Distribution> distribute_to_arrays() { return std::make_unique<InArrays>(); }

}  // namespace lanewise::tiles_internal
