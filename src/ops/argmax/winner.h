#pragma once

#include <optional>

#include "ops/argmax/kernels.h"

// What the two kernels agree on: which element wins, and what its index is.

namespace lanewise::ops {

/// The number that beats no other.
Val weakest(DType dtype, bool least);

/// Whether `a` wins against `b` without a tie. It works on vectors too.
Val beats(const Val& a, const Val& b, bool least);

/// An integer that is greatest for the element that wins. It has at least 32 bits, which GPUs
/// reduce in one instruction.
Val winning_key(const Val& number, bool least);

/// Declares the parameters of `maps_indices`, and turns positions along the axis into indices.
class IndexMap {
 public:
  IndexMap(Kernel& k, const ExtremeSpec& spec);

  Val index_of(const Val& position, const Val& row) const;
  Val index_of(const Val& position, const Val& matrix, const Val& column) const;

 private:
  Val mapped(const Val& position, const Val& earlier) const;

  DType dtype_;
  std::optional<View> earlier_;
  std::optional<Val> span_;
};

}  // namespace lanewise::ops
