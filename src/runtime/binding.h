#pragma once

#include <optional>
#include <span>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "ir/analysis/interface.h"
#include "runtime/backend.h"

namespace lanewise::runtime {

/// A launch's arguments, matched to a kernel's parameters and checked against its contract.
class Binding {
 public:
  /// Throws `invalid_argument`.
  Binding(const Device& device, const ir::Signature& signature, const LaunchShape& shape,
          std::span<const Argument> arguments);

  const Grid& grid() const { return shape_.groups; }
  int threads() const { return threads_; }
  /// The symbol indices of the scalar parameters that were given tensors.
  const std::vector<int>& loaded_scalars() const { return loaded_scalars_; }
  size_t symbols() const { return bound_.size(); }
  /// The tensor bound to a symbol, or null if there is none.
  const Tensor* tensor(size_t symbol) const { return bound_[symbol].tensor; }

  /// The value of one of the kernel's counts, unless it needs a scalar that was given as a tensor.
  std::optional<double> value_of(const ir::HostExpression& count) const;

  /// The layout of each tensor.
  std::vector<BoundView> views() const;

  /// Packs the kernel's arguments into `block`, which must have `interface.argument_bytes` bytes.
  void pack(const ir::Interface& interface, std::byte* block) const;

 private:
  struct Bound {
    bool is_given = false;
    const Tensor* tensor = nullptr;
    uint64_t bits = 0;
  };

  Grid automatic_grid() const;
  void check_shape();
  void bind(const Argument& argument);
  void check_tensor(const ir::Symbol& symbol, const Tensor& tensor) const;
  void check_layout(const ir::Symbol& symbol, const Tensor& tensor) const;
  void check_boxed(int symbol) const;
  void check_overlaps() const;
  void check_requirements() const;
  uint64_t value_of(ir::Op source, int symbol, int axis) const;

  const Device& device_;
  const ir::Signature& signature_;
  LaunchShape shape_;
  int threads_ = 0;
  std::vector<Bound> bound_;
  std::vector<int> loaded_scalars_;
};

}  // namespace lanewise::runtime
