#pragma once

#include <lanewise/tile/fragments.h>

#include "ops/attention/query_block.h"

namespace lanewise::ops {

/// Turns the products of queries and keys into scores, with -infinity where a key is not seen. It
/// declares "scale", "softcap" and "mask".
class Scoring {
 public:
  Scoring(Kernel& k, const AttentionForm& form, const QueryBlock& block);

  /// What is left for the softmax to apply, where that saves it a multiplication for each score.
  Val late_scale() const { return scales_late_ ? scale_ : Val(1.f); }
  void apply(Fragments& scores, const Val& tile) const;

 private:
  Val scaled(const Val& products) const;
  Val masked(const Val& scores, const HeldRow& row, const HeldColumns& columns,
             const Val& first_key) const;

  const AttentionForm& form_;
  const QueryBlock& block_;
  bool scales_late_;
  Val scale_;
  std::optional<Val> softcap_;
  std::optional<View> mask_;
};

}  // namespace lanewise::ops
