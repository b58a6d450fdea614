#pragma once

#include <functional>
#include <vector>

#include "ops/attention/kv_source.h"

namespace lanewise::ops {

/// Changes some of one query's scores.
using ScoreFunction = std::function<Val(const Val& scores, const Keys& keys)>;

/// Turns Q K^T into scores, by a chain of score functions: the scale or the soft cap, the user's
/// `score_mod`, and a float mask. It declares "scale", "softcap", "bias" and the mod's arrays.
class Scoring {
 public:
  Scoring(Kernel& k, const ScoreForm& form, const KvSource& source);

  /// The scale that is left for the softmax, which folds it into its exp2 and so saves a
  /// multiplication per score. It is 1 if the chain needs scaled scores.
  Val late_scale() const { return scales_late_ ? scale_ : Val(1.f); }
  bool is_identity() const { return hooks_.empty(); }
  /// The whole chain for one query. This call computes all that is the same for every key.
  ScoreFunction of(const Query& query) const;

 private:
  bool scales_late_;
  Val scale_;
  std::vector<std::function<ScoreFunction(const Query&)>> hooks_;
};

}  // namespace lanewise::ops
