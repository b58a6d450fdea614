#include "ops/attention/masks.h"

#include <optional>

#include <lanewise/dsl.h>

namespace lanewise::ops {

Masks::Band Masks::window(const Val& size, const Val& length) {
  return [=](const Interval& keys, const Val& from_end) -> Interval {
    // The terms are ordered and clamped so that a huge window does not overflow i32.
    const Val position = length - from_end;
    return {max(max(position, 0) - size + 1, keys.first), position + min(size, from_end)};
  };
}

/// No other band ends before this one, so it must come last, and needs no minimum.
Masks::Band Masks::causal(const Val& length) {
  return [=](const Interval& keys, const Val& from_end) -> Interval {
    return {keys.first, length - from_end + 1};
  };
}

Masks::Predicate Masks::from_tensor(const View& mask, const KvSource& source) {
  return {[mask, &source](const Query& query, const Keys& keys, const Val& so_far) {
            return source.load_by_slot(mask[query.sequence][query.head][query.index], keys, so_far);
          },
          [](const ScoreRegion& /*region*/) { return MaskVerdict{Val(true), Val(true)}; }};
}

Masks::Predicate Masks::from_mod(const Mod& mod) {
  return {[mod](const Query& query, const Keys& keys, const Val& so_far) {
            return so_far & Mod::Row(mod, query).result(keys);
          },
          [mod](const ScoreRegion& region) { return judge_region(mod, region); }};
}

Masks::Masks(Kernel& k, const MaskForm& form, const KvSource& source, const Val& queries)
    : source_(source), queries_(queries) {
  const Val length = source.positions().end;
  if (k.variant("window", form.has_window))
    bands_.push_back(window(k.scalar("window", i32), length));
  if (form.causal) bands_.push_back(causal(length));
  k.variant("mask", form.tensor.has_value());
  if (form.tensor)
    predicates_.push_back(from_tensor(k.in("mask", boolean, form.tensor->spec(4)), source));
  if (k.variant("mask_mod", form.mod.program != nullptr))
    predicates_.push_back(from_mod(Mod(k, "mask_mod", form.mod)));
}

Interval Masks::band_of(const Val& query) const {
  std::optional<Interval> keys(source_.positions());
  for (const Band& band : bands_) keys.emplace(band(*keys, queries_ - query));
  return *keys;
}

Val Masks::shows(const Query& query, const Keys& keys, const Val& first_key) const {
  const Interval band = band_of(query.index);
  std::optional<Val> all(keys.within({max(band.first, first_key), band.end}));
  for (const Predicate& predicate : predicates_) all.emplace(predicate.shows(query, keys, *all));
  return *all;
}

MaskVerdict Masks::judge(const ScoreRegion& region) const {
  std::optional<MaskVerdict> all({Val(true), Val(false)});
  for (const Predicate& predicate : predicates_) {
    const MaskVerdict own = predicate.judge(region);
    all.emplace(MaskVerdict{all->may_show & own.may_show, all->may_hide | own.may_hide});
  }
  return *all;
}

}  // namespace lanewise::ops
