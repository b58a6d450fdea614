#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <lanewise/dsl/kernel.h>
#include <lanewise/tiles.h>

#include "ops/gemm/kernels.h"

// How the main loops reach their operands. Each loader declares its own kernel parameters. Packed
// weights have theirs in weights/packed_view.h, and int8 activations in int8_activations.h.

namespace lanewise::ops::gemm {

/// Turns a matrix's row-major number into its indices on the batch axes of `view`.
std::vector<Val> batch_position(const View& view, const Val& matrix);

/// A batch of dense matrices, whose rows run along K.
class DenseLoader {
 public:
  DenseLoader(Kernel& k, std::string_view name, const MatrixSpec& spec)
      : view_(k.in(name, spec.form.dtype, spec.form.spec(spec.rank))),
        transposed_(spec.transposed) {}

  Val rows() const { return view_.extent(transposed_ ? -1 : -2); }
  Val depth() const { return view_.extent(transposed_ ? -2 : -1); }

  /// Its own indices for a position in the result's batch. An axis of extent 1 is broadcast.
  std::vector<Val> position_of(std::span<const Val> batch) const;
  /// The tile from `row` and `start` along K on, for a position in the result's batch.
  Val tile(std::span<const Val> batch, const Val& row, const Val& start, tiles::Shape shape,
           const tiles::LoadOptions& options) const;
  /// The matrix for a position in the result's batch, as it is stored.
  View matrix(std::span<const Val> batch) const;

 private:
  View view_;
  bool transposed_;
};

/// The block of output columns that a dense GEMV's group computes, and its two inputs.
struct ColumnBlock {
  static ColumnBlock of_this_group(const DenseLoader& a, const DenseLoader& b, const View& out,
                                   int rows, int columns);

  View a;
  View b;
  Val first_row;  ///< Among the rows of all matrices of the result.
  Val column;
};

/// The blocks of K, and their division among the splits of split-K.
class KSteps {
 public:
  KSteps(Kernel& k, const Spec& spec, const Val& depth, int block_k);

  Val first(const Val& split) const;
  Val count(const Val& split) const;

 private:
  Val all_;
  std::optional<Val> per_split_;
};

/// RMSNorm fused into a kernel that reads whole rows of x. It weighs x and sums x^2 as it reads. A
/// row's normalization is one scalar, rsqrt(mean(x^2) + eps), so it can scale the accumulators at
/// the end.
class NormPrologue {
 public:
  static std::optional<NormPrologue> declare(Kernel& k, const std::optional<ViewForm>& weight);

  /// Multiplies elements of x by those of `weight`, and adds their squares to a scalar.
  static Val weigh(const Val& x, const Val& weights, Var& squares);
  /// `squares` is the sum over the whole row.
  Val normalize(const Val& acc, const Val& squares) const;

  View weight;
  Val eps;
};

/// Loads the expert of a choice, as an index. An expert out of range is replaced by 0, and the
/// threads in which `reports` is true raise an assertion.
Val checked_expert(const View& experts, const Val& choice, const Val& count, const Val& reports);

/// The rows of x that a group's weight matrix multiplies, as a range of token numbers. In a grouped
/// GEMM those index "order". The groups along z divide the range between them.
struct Tokens {
  /// With MoE it reads the routing, so it must then come after `wait_for_earlier_launches`.
  static Tokens of_this_group(Kernel& k, const Spec& spec, const Val& matrices, const Val& rows);

  Val exists(const Val& token) const;
  /// A token past the end is clamped to the last one.
  Val out_row(const Val& token) const;
  Val x_row(const Val& token) const;
  /// Calls `body` with the first token of each of this group's blocks.
  void for_each_block(int size, const std::function<void(const Val&)>& body) const;

  Val matrix;
  Val first;
  Val end;
  std::optional<View> order;
  std::optional<Val> uses;  ///< The rows of "out" per row of x: k if x is [T, K], and otherwise 1.
};

}  // namespace lanewise::ops::gemm
