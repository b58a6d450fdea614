#pragma once

#include <functional>
#include <utility>

#include <lanewise/dsl/val.h>
#include <lanewise/ir/attributes.h>

namespace [[gnu::visibility("default")]] lanewise {

/// How two values become one, in a reduction or a scan. Neither the order of the two nor the
/// grouping of three may matter, but for rounding.
class Fold {
 public:
  /// It gets scalars or vectors.
  using Function = std::function<Val(const Val&, const Val&)>;

  Fold(Combine combine, DType dtype, SourceLocation where = SourceLocation::here());
  /// `identity` is the scalar that leaves the other value unchanged.
  Fold(const Val& identity, Function function)
      : identity_(identity), function_(std::move(function)) {}

  const Val& identity() const { return identity_; }
  Val operator()(const Val& a, const Val& b) const { return function_(a, b); }

  /// Combines the elements of a vector whose width is a power of two, the upper half into the
  /// lower.
  Val of_vector(const Val& vector) const;

 private:
  Val identity_;
  Function function_;
};

}  // namespace lanewise
