#pragma once

#include <memory>
#include <vector>

#include <lanewise/dsl/view.h>

#include "ops/pairs.h"

namespace lanewise::ops::gemm {

inline constexpr int longest_run = 16;

/// The elements of the result that a main loop hands to the epilogue at once. An epilogue computes
/// elementwise and leaves the rest to its site, so it does not know how a `Val` holds those
/// elements. Each `Val` here has an element for each of them, or is a scalar that holds for all.
class [[gnu::visibility("hidden")]] Site {
 public:
  virtual ~Site() = default;

  /// The row-major index on all but the result's last axis.
  virtual Val row() const = 0;
  virtual Val column() const = 0;
  /// The elements are runs of adjacent columns, of up to `longest_run` on a GPU, and each starts at
  /// a multiple of its length. This gives the first column of each element's run.
  virtual Val run_column() const = 0;
  /// False for the padding of an edge tile.
  virtual Val exists() const = 0;

  virtual Pairs pairs(const Val& values) const = 0;
  virtual Val interleave(const Pairs& pairs) const = 0;
  /// The site of the results that each come from a pair of these columns.
  virtual std::unique_ptr<Site> halved() const = 0;

  // These take a tensor of the result's shape, or else one with a row for each weight matrix.
  virtual Val load(const View& operand) const = 0;
  virtual Val load_by_matrix(const View& rows) const = 0;
  virtual void store(const View& out, const Val& values) const = 0;

  // These reach any element of any tensor, and do not check the bounds or `exists`.
  virtual Val gather(const View& row, const Val& index, const Val& mask) const = 0;
  virtual void scatter(const View& view, const std::vector<Val>& indices, const Val& values,
                       const Val& mask) const = 0;
  virtual void combine(const View& view, const std::vector<Val>& indices, const Val& values,
                       Combine combine, const Val& mask) const = 0;
};

/// A thread's vector of elements from one row, which are runs of adjacent columns.
struct VectorPlace {
  Val matrix;
  Val row;
  Val first;    ///< The column from which `offsets` count.
  Val offsets;  ///< One for each element.
  int run;
  Val columns;  ///< The width of the whole result.
  Val row_exists = Val(true);
};

class VectorSite : public Site {
 public:
  explicit VectorSite(const VectorPlace& place) : at_(place) {}

  /// The same site, but one that loads nothing in the threads where `is_wanted` is false.
  VectorSite only_if(const Val& is_wanted) const;

  Val row() const override { return at_.row; }
  Val column() const override;
  Val run_column() const override;
  Val exists() const override { return within(at_.columns); }

  Pairs pairs(const Val& values) const override { return Pairs::of_adjacent(values); }
  Val interleave(const Pairs& pairs) const override { return pairs.adjacent(); }
  std::unique_ptr<Site> halved() const override;

  Val load(const View& operand) const override { return load_columns(operand.row(at_.row)); }
  Val load_by_matrix(const View& rows) const override { return load_columns(rows[at_.matrix]); }
  void store(const View& out, const Val& values) const override;

  Val gather(const View& row, const Val& index, const Val& mask) const override;
  void scatter(const View& view, const std::vector<Val>& indices, const Val& values,
               const Val& mask) const override;
  void combine(const View& view, const std::vector<Val>& indices, const Val& values,
               Combine combine, const Val& mask) const override;

 private:
  Val load_columns(const View& row) const;
  Val within(const Val& end) const;
  Val start_of_run(int element) const;

  VectorPlace at_;
};

}  // namespace lanewise::ops::gemm
