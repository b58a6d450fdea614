#pragma once

#include "ops/sample/cut.h"

// The draw takes the first token, in the order of the ids, at which the kept weight passes a random
// share of its total. Subgroups first weigh the row in parts, so that only one part is scanned.

namespace lanewise::ops {

class TokenDraw {
 public:
  /// Declares "min_p" and "part_length". `parts` is u64 [parts, 2].
  TokenDraw(const SampleSpec& spec, const Logits& logits, const Weights& weights,
            const TokenCut& cut, View parts);

  /// The row's groups share this.
  void weigh_parts() const;
  /// One group does this. Declares "seed", "offset", "offset_step" and "out".
  void choose() const;

 private:
  /// A random amount below the kept weight, the part in which it falls, and the tally before that.
  struct Marked {
    Val mark;
    Val part;
    Val before;
  };

  Val part_count() const;
  ColumnSpan columns_of(const Val& part) const;
  Val weight_of(const Val& key) const;
  Val tally_of(const Val& key) const;
  Val kept_weight(const Val& tally) const;
  Val holds(const Val& mark, const Val& before, const Val& tally) const;
  Val random_bits() const;
  Marked mark_a_part() const;

  const SampleSpec& spec_;
  const Logits& logits_;
  const Weights& weights_;
  TokenCut cut_;
  View parts_;
  Val part_length_;
  Val least_weight_;
};

}  // namespace lanewise::ops
