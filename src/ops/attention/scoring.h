#pragma once

#include <lanewise/tile/fragments.h>

#include "ops/attention/query_block.h"

namespace lanewise::ops {

/// Turns the products of queries and keys into scores, with -infinity where a key is not seen. It
/// declares "scale", "softcap" and "mask".
class Scoring {
 public:
  Scoring(Kernel& k, const AttentionForm& form, const QueryBlock& block);

  /// The scale, where it is left for the softmax to apply.
  std::optional<Val> late_scale() const {
    return scales_late_ ? std::optional(scale_) : std::nullopt;
  }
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
