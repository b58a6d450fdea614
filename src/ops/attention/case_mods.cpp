#include "ops/attention/case_mods.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <lanewise/dsl.h>

#include "suite/harness/fixture.h"

namespace lanewise::suite {
namespace {

/// The tables are shorter than many cases need, so that indices are negative and out of range.
constexpr int64_t table_size = 301;
constexpr int reach = 150;

/// The index that `element_of` uses.
int64_t in_table(int64_t index) {
  if (index < -table_size || index >= table_size) return table_size - 1;
  return index < 0 ? index + table_size : index;
}

float slope_of(const AttentionSpec& spec, int64_t head) {
  return std::exp2(-8.F * static_cast<float>(head + 1) / static_cast<float>(spec.heads));
}
double bias_of(int64_t index) { return static_cast<double>(index * 7 % 23 - 11) / 4; }
int64_t document_of(int64_t position) { return position < 20 ? 0 : 1 + (position - 20) / 140; }
int64_t prefix_of(int64_t sequence) { return 30 + 200 * sequence; }

template <class Entry>
Tensor table(const AttentionSpec& spec, Fixture& fixture, DType dtype, int64_t size,
             const Entry& entry) {
  std::vector<Scalar> entries;
  for (int64_t i = 0; i < size; ++i) entries.emplace_back(entry(i));
  return fixture.input(Array::of(dtype, entries), spec.extras);
}

}  // namespace

ScoreMod score_mod_for(const AttentionSpec& spec, Fixture& fixture) {
  if (spec.score_mod == ScoreModKind::none) return {};
  const bool has_slopes = spec.score_mod <= ScoreModKind::symmetric_alibi;
  const Tensor array = has_slopes ? table(spec, fixture, f32, spec.heads,
                                          [&](int64_t h) { return slope_of(spec, h); })
                                  : table(spec, fixture, bf16, table_size, bias_of);
  return [&](const Val& score, const Val& b, const Val& h, const Val& q, const Val& kv) {
    switch (spec.score_mod) {
      case ScoreModKind::alibi: return score + element_of(array, {h}) * (kv - q);
      case ScoreModKind::symmetric_alibi: return score - abs(q - kv) * element_of(array, {h});
      case ScoreModKind::relative_bias: return score + element_of(array, {q - kv + reach});
      default: return score * 0.5 + element_of(array, {(b + 3 * h + 5 * q) ^ kv}) + (kv % 3 == 0);
    }
  };
}

double expected_score(const AttentionSpec& spec, double score, const ScoreIndex& at) {
  const auto [b, h, q, kv] = at;
  const auto distance = static_cast<double>(kv - q);
  switch (spec.score_mod) {
    case ScoreModKind::none: return score;
    case ScoreModKind::alibi: return score + slope_of(spec, h) * distance;
    case ScoreModKind::symmetric_alibi: return score - slope_of(spec, h) * std::abs(distance);
    case ScoreModKind::relative_bias: return score + bias_of(in_table(q - kv + reach));
    default: return score / 2 + bias_of(in_table((b + 3 * h + 5 * q) ^ kv)) + (kv % 3 == 0 ? 1 : 0);
  }
}

MaskMod mask_mod_for(const AttentionSpec& spec, Fixture& fixture) {
  if (spec.mask_mod == MaskModKind::none) return {};
  const Tensor array = spec.mask_mod == MaskModKind::prefix
                           ? table(spec, fixture, i32, spec.sequences, prefix_of)
                           : table(spec, fixture, i64, table_size, document_of);
  return [&](const Val& b, const Val& h, const Val& q, const Val& kv) {
    switch (spec.mask_mod) {
      case MaskModKind::causal: return q >= kv;
      case MaskModKind::band: return abs(q - kv) < reach;
      case MaskModKind::documents: return element_of(array, {q}) == element_of(array, {kv});
      case MaskModKind::prefix: return (kv < element_of(array, {b})) | (kv <= q);
      default: return (kv / 200 + q / 300 + h / 3 + b) % 3 == 0;
    }
  };
}

bool is_shown(const AttentionSpec& spec, const ScoreIndex& at) {
  const auto [b, h, q, kv] = at;
  switch (spec.mask_mod) {
    case MaskModKind::none: return true;
    case MaskModKind::causal: return q >= kv;
    case MaskModKind::band: return std::abs(q - kv) < reach;
    case MaskModKind::documents: return document_of(in_table(q)) == document_of(in_table(kv));
    case MaskModKind::prefix: return kv < prefix_of(b) || kv <= q;
    default: return (kv / 200 + q / 300 + h / 3 + b) % 3 == 0;
  }
}

std::string detail_of(ScoreModKind kind) {
  constexpr std::array names{"", "score-mod=alibi", "score-mod=symmetric-alibi",
                             "score-mod=relative-bias", "score-mod=by-every-index"};
  return names.at(static_cast<size_t>(kind));
}

std::string detail_of(MaskModKind kind) {
  constexpr std::array names{"",
                             "mask-mod=causal",
                             "mask-mod=band",
                             "mask-mod=documents",
                             "mask-mod=prefix",
                             "mask-mod=by-every-index"};
  return names.at(static_cast<size_t>(kind));
}

}  // namespace lanewise::suite
