#pragma once

#include <optional>
#include <vector>

#include <lanewise/dsl/val.h>
#include <lanewise/ir/attributes.h>

namespace [[gnu::visibility("default")]] lanewise {

struct LoadOptions {
  int width = 1;  ///< How many consecutive elements.
  /// A bool, or one for each element. Memory is not touched where it is false.
  std::optional<Operand> mask;
  std::optional<Operand> fallback;  ///< The result where the mask is false. Zero if absent.
  CacheHint cache = CacheHint::normal;
  bool aligned = true;  ///< False if the index need not be aligned; see `View::load`.
};

struct StoreOptions {
  std::optional<Operand> mask;
  CacheHint cache = CacheHint::normal;
  bool aligned = true;
};

struct AtomicOptions {
  MemoryOrder order = MemoryOrder::relaxed;
  Scope scope = Scope::device;
};

/// An array as a kernel sees it: a tensor argument, or a shared or private array. An index may be
/// of any integer type, and must be in bounds.
class View {
 public:
  DType dtype() const { return dtype_; }
  int rank() const { return static_cast<int>(axes_.size()); }

  /// In the kernel's index type, or i32 for an array. A negative axis counts from the end.
  Val extent(int axis, SourceLocation where = SourceLocation::here()) const;
  Val stride(int axis, SourceLocation where = SourceLocation::here()) const;
  /// The product of the extents.
  Val size(SourceLocation where = SourceLocation::here()) const;

  /// Indexes the first axis, which is dropped from the result. The rank must be at least 2.
  View operator[](const Operand& index) const;
  /// Indexes all but the last `kept` axes by one flat row-major position: for a view of [2, 3, n],
  /// `row(4)` is [1][1]. It costs a multiplication per axis, and no division.
  View row(const Operand& position, int kept = 1) const;
  /// The product of all but the last `kept` extents.
  Val row_count(int kept = 1, SourceLocation where = SourceLocation::here()) const;

  // The rest need a rank of 1.

  /// A vector is moved by accesses as wide as the view's declared alignment, up to 16 bytes. The
  /// index must be a multiple of the elements in one access, unless `aligned` is false. The
  /// alignment of a shared or private array is the largest that all its rows have.
  Val load(const Operand& index, const LoadOptions& options = {}) const;
  void store(const Operand& index, const Operand& value, const StoreOptions& options = {}) const;

  // Atomics, for integers of 32 or 64 bits; `atomic_add` takes f32 and f64 too. Each update returns
  // the old value.

  Val atomic_load(const Operand& index, const AtomicOptions& options = {}) const;
  void atomic_store(const Operand& index, const Operand& value,
                    const AtomicOptions& options = {}) const;
  Val atomic_exchange(const Operand& index, const Operand& value,
                      const AtomicOptions& options = {}) const;
  /// Stores `value` if the element equals `expected`.
  Val atomic_compare_exchange(const Operand& index, const Operand& expected, const Operand& value,
                              const AtomicOptions& options = {}) const;
  Val atomic_combine(const Operand& index, const Operand& value, Combine combine,
                     const AtomicOptions& options = {}) const;
  Val atomic_add(const Operand& index, const Operand& value,
                 const AtomicOptions& options = {}) const {
    return atomic_combine(index, value, Combine::add, options);
  }

 private:
  friend class dsl::Trace;
  class Accessor;

  struct Axis {
    Val extent;
    Val stride;
  };

  View(int symbol, DType dtype, const Val& offset, std::vector<Axis> axes,
       std::vector<Val> dropped = {})
      : symbol_(symbol),
        dtype_(dtype),
        offset_(offset),
        axes_(std::move(axes)),
        dropped_(std::move(dropped)) {}

  const Axis& axis_at(int axis, SourceLocation where) const;

  int symbol_;
  DType dtype_;
  Val offset_;
  std::vector<Axis> axes_;
  std::vector<Val> dropped_;  // The index and the extent of each outer axis, for the check device.
};

}  // namespace lanewise
