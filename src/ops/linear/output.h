#pragma once

#include <optional>

#include "ops/linear/spec.h"

namespace lanewise::ops {

/// Declares "bias", and the parameters of a `Result`.
class LinearOutput {
 public:
  LinearOutput(Kernel& k, const LinearSpec& spec);

  const Result& result() const { return result_; }
  Val rows() const { return result_.out().row_count(); }

  /// For `width` rows of the weights from `first` on: zeros unless `is_wanted`.
  std::optional<Val> load_bias(const Val& matrix, const Val& first, int width,
                               const Operand& is_wanted = true) const;
  /// Finishes and stores a token's sums with those rows.
  void store(const Val& sums, const std::optional<Val>& bias, const Val& out_row,
             const Val& first) const;

 private:
  std::optional<View> bias_;
  Result result_;
};

}  // namespace lanewise::ops
