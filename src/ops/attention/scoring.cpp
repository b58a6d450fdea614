#include "ops/attention/scoring.h"

#include <optional>

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

#include "ops/attention/mod.h"

namespace lanewise::ops {
namespace {

using ScoreHook = std::function<ScoreFunction(const Query&)>;

ScoreHook for_any_query(const ScoreFunction& function) {
  return [=](const Query& /*query*/) { return function; };
}

ScoreHook scaling(const Val& scale) {
  return for_any_query([=](const Val& products, const Keys& /*keys*/) { return products * scale; });
}

ScoreHook scaling_with_cap(const Val& scale, const Val& cap) {
  return for_any_query([=](const Val& products, const Keys& /*keys*/) {
    return cap * fast_tanh(products * (scale / cap));
  });
}

ScoreHook adding(const View& bias, const KvSource& source) {
  return [bias, &source](const Query& query) {
    const View row = bias[query.sequence][query.head][query.index];
    return [row, &source](const Val& scores, const Keys& keys) {
      return scores + cast(source.load_by_slot(row, keys, keys.within(source.positions())), f32);
    };
  };
}

ScoreHook applying(const Mod& mod) {
  return [mod](const Query& query) {
    return [row = Mod::Row(mod, query)](const Val& scores, const Keys& keys) {
      return row.result(keys, scores);
    };
  };
}

/// For scores that are scaled later: scale * product + slope * distance is computed as
/// scale * (product + slope / scale * distance), which takes one FMA here.
ScoreHook adding_linear_bias(const Mod& mod, const Val& late_scale) {
  return [mod, late_scale](const Query& query) {
    const Mod::Row row(mod, query);
    return [row, slope = row.slope() / late_scale](const Val& products, const Keys& keys) {
      return fma(slope, row.distances(keys), products);
    };
  };
}

}  // namespace

Scoring::Scoring(Kernel& k, const ScoreForm& form, const KvSource& source)
    : scales_late_(k.variant("scales_late", form.scales_late)), scale_(k.scalar("scale", f32)) {
  if (k.variant("softcap", form.has_softcap)) {
    hooks_.push_back(scaling_with_cap(scale_, k.scalar("softcap", f32)));
  } else if (!scales_late_) {
    hooks_.push_back(scaling(scale_));
  }
  if (k.variant("score_mod", form.mod.program != nullptr)) {
    const Mod mod(k, "score_mod", form.mod);
    hooks_.push_back(scales_late_ ? adding_linear_bias(mod, scale_) : applying(mod));
  }
  k.variant("bias", form.bias.has_value());
  if (form.bias)
    hooks_.push_back(adding(k.in("bias", form.bias->dtype, form.bias->spec(4)), source));
}

ScoreFunction Scoring::of(const Query& query) const {
  std::vector<ScoreFunction> chain;
  for (const ScoreHook& hook : hooks_) chain.push_back(hook(query));
  return [chain](const Val& products, const Keys& keys) {
    std::optional<Val> scores(products);
    for (const ScoreFunction& function : chain) scores.emplace(function(*scores, keys));
    return *scores;
  };
}

}  // namespace lanewise::ops
