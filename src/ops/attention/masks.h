#pragma once

#include <functional>
#include <vector>

#include "ops/attention/kv_source.h"
#include "ops/attention/mod_bounds.h"

namespace lanewise::ops {

/// The masks of one sequence: a query sees a key if the cache holds it and every mask shows it. It
/// declares "window", "mask" if that holds bools, and the arrays of the `mask_mod`.
///
/// A mask rules out whole KV tiles in one of two ways. A *band*, such as the causal mask, gives
/// each query's keys as a range, so a query block visits only the tiles in its rows' ranges. A
/// *predicate* is asked about single keys, and a first launch lists its tiles; see tile_list.h.
class Masks {
 public:
  /// `queries` is the number that the sequence has.
  Masks(Kernel& k, const MaskForm& form, const KvSource& source, const Val& queries);

  /// The keys that all the bands show to a query, which may be none. Neither end ever falls as the
  /// query's index grows.
  Interval band_of(const Val& query) const;
  /// Keys before `first_key` are hidden too.
  Val shows(const Query& query, const Keys& keys, const Val& first_key) const;

  bool has_predicates() const { return !predicates_.empty(); }
  /// What the predicates may do in a region, without looking at its elements.
  MaskVerdict judge(const ScoreRegion& region) const;

 private:
  /// Narrows the keys of the query that is `from_end` positions before the sequence's end.
  using Band = std::function<Interval(const Interval& keys, const Val& from_end)>;
  struct Predicate {
    /// Gives those of the keys in `so_far` that it shows. All of those are in the cache.
    std::function<Val(const Query&, const Keys&, const Val& so_far)> shows;
    std::function<MaskVerdict(const ScoreRegion&)> judge;
  };

  static Band window(const Val& size, const Val& length);
  static Band causal(const Val& length);
  static Predicate from_tensor(const View& mask, const KvSource& source);
  static Predicate from_mod(const Mod& mod);

  const KvSource& source_;
  Val queries_;
  std::vector<Band> bands_;
  std::vector<Predicate> predicates_;
};

}  // namespace lanewise::ops
