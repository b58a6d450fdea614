#pragma once

#include "ops/sample/row.h"

// Top-k and top-p both keep a run of the best tokens. Each finds its end with a radix select: the
// first by counting the tokens, and the second by weighing those that the first has kept.

namespace lanewise::ops {

/// The tokens with keys below `key` are kept, and the first `ties`, a u64, of those that equal it.
struct TokenCut {
  Val key;
  Val ties;

  /// That of a search which was saved as these words.
  static TokenCut saved_in(const Val& words);
};

class CutSearch {
 public:
  /// Declares "top_k" and "top_p".
  CutSearch(const SampleSpec& spec, const Logits& logits, const Weights& weights,
            const RadixSelect& radix);

  TokenCut cut() const { return {cut_key_, cut_ties_}; }

  /// Whether the row's settings ask for the filter that a step belongs to. If so, the step is a
  /// `tally` of all the columns, and then `narrow`.
  Val needs(const Val& step) const;
  void tally(const Val& step, const KeyWalk& walk) const;
  void narrow(const Val& step, const Val& bins);

  /// A vector of `search_words`.
  Val saved() const;
  void restore(const Val& words);

 private:
  Val is_by_weight(const Val& step) const;
  Val amount_of(const Val& key, const Val& step) const;

  const Logits& logits_;
  const Weights& weights_;
  const RadixSelect& radix_;
  Val top_k_;
  Val top_p_;
  Var cut_key_;
  Var cut_ties_;
  Var prefix_;
  Var wanted_;
};

}  // namespace lanewise::ops
