#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/base/definition.h>
#include <lanewise/dsl/view.h>

// Your own code, fused into `matmul`, `linear` or `expert_linear` after the main loop.

namespace [[gnu::visibility("default")]] lanewise {

namespace ops::gemm {
class Site;
}

enum class Activation : uint8_t { none, relu, silu, gelu, gelu_tanh };

/// Where an epilogue's values lie in the result. Which elements, and how many, one call of the
/// function gets depends on the kernel. Every `Val` here has an element for each of them, or is a
/// scalar that holds for all. A site is valid only during that call.
class EpilogueSite {
 public:
  /// Only the library makes a site.
  EpilogueSite(const ops::gemm::Site& site, std::optional<View> out)
      : site_(site), out_(std::move(out)) {}

  /// The row-major index on all but the result's last axis: [b, m] of [B, M, N] is row b * M + m.
  /// It is i32, or i64 for very large tensors, and so is `column`.
  Val row() const;
  Val column() const;

  /// Splits values into those of the even and those of the odd columns.
  std::pair<Val, Val> pairs(const Operand& values) const;
  /// The inverse of `pairs`.
  Val interleave(const Operand& even, const Operand& odd) const;

  // The rest are for an epilogue that stores. They take an index for each axis of `out`, and skip
  // the elements whose mask is false, whose indices are out of range, or that are only padding.

  /// Stores each value to its own element of `out`, cast to that dtype. No two may share one.
  void store(const std::vector<Val>& indices, const Operand& values,
             const Operand& mask = true) const;
  /// Combines each value atomically with its element of `out`, as `View::atomic_combine` does.
  void combine(const std::vector<Val>& indices, const Operand& values, Combine combine,
               const Operand& mask = true) const;

 private:
  const ops::gemm::Site& site_;
  std::optional<View> out_;
};

struct EpilogueOptions {
  /// Whether each pair of adjacent columns gives one result, as in GeGLU. The sums are then twice
  /// as wide as the result, to which the site and the operands belong.
  bool halves = false;
};

/// A function in the kernel language, which is fused into a GEMM. It may be traced any number of
/// times, on any thread, and it also sees the padding elements of edge tiles. Kernels are compiled
/// for each `Epilogue` that is constructed, so keep yours between calls.
class Epilogue {
 public:
  /// Maps some elements of the result so far, and the matching elements of each of the call's
  /// `operands`, to the values to store. All are f32 vectors of one width.
  using Function = std::function<Val(const Val& sums, const std::vector<Val>& operands)>;
  /// The same with a site. Its operands may also hold integers or bools, and then keep their dtype.
  template <class Result>
  using SiteFunction = std::function<Result(const EpilogueSite& site, const Val& sums,
                                            const std::vector<Val>& operands)>;

  Epilogue() = default;
  /// An elementwise epilogue.
  explicit Epilogue(Function function);
  /// An epilogue that sees coordinates and pairs of columns.
  static Epilogue at_site(SiteFunction<Val> function, const EpilogueOptions& options = {});
  /// An epilogue that owns the store. The call must give `out`, which may have any shape and dtype,
  /// and keeps its contents wherever the function does not write.
  static Epilogue storing(SiteFunction<void> function, const EpilogueOptions& options = {});

  /// Null for a default-constructed epilogue, which does nothing.
  const SiteFunction<Val>* function() const { return function_.get(); }
  bool is_elementwise() const { return is_elementwise_; }
  bool halves() const { return halves_; }
  bool stores() const { return stores_; }
  bool operator==(const Epilogue&) const = default;

 private:
  Definition<SiteFunction<Val>> function_;
  bool is_elementwise_ = true;
  bool halves_ = false;
  bool stores_ = false;
};

}  // namespace lanewise
