#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/ops/matmul.h>

#include "ops/view_form.h"

namespace lanewise::ops {

/// Where a product's sums go, and what is done to them on the way.
struct ResultSpec {
  ViewForm out;
  int rank = 3;
  /// The bias and the residual, if there are such, and then the user's operands.
  std::vector<ViewForm> extras;
  bool has_bias = false;
  bool has_residual = false;
  Activation activation = Activation::none;
  Epilogue epilogue;

  bool operator==(const ResultSpec&) const = default;
};

/// The name of the parameter for one of `ResultSpec::extras`.
std::string extra_name(size_t position);

/// Declares a kernel's extras and "out".
class Result {
 public:
  Result(Kernel& k, const ResultSpec& spec);

  const View& out() const { return out_; }
  /// The values to store. `load` gives an extra's elements at the places of the sums.
  Val finish(const Val& sums, const std::function<Val(const View& extra)>& load) const;
  /// Finishes and stores consecutive sums of one of all the batch's rows.
  void store(const Val& sums, const Val& row, const Val& column) const;

 private:
  const ResultSpec& spec_;
  std::vector<View> extras_;
  View out_;
};

/// A matrix's position on the batch axes of a view, from its number in row-major order.
std::vector<Val> batch_position(const View& view, const Val& matrix);

/// That position in a factor, whose axes of extent 1 are broadcast.
std::vector<Val> position_in(const View& factor, std::span<const Val> position);

}  // namespace lanewise::ops
