#pragma once

#include <string>

#include <lanewise/ops/attention.h>

#include "ops/attention/cases.h"

// The `score_mod` and `mask_mod` of a case: each as a function for the kernel, and as the reference
// computes it.

namespace lanewise::suite {

ScoreMod score_mod_for(const AttentionSpec& spec, Fixture& fixture);
MaskMod mask_mod_for(const AttentionSpec& spec, Fixture& fixture);

struct ScoreIndex {
  int64_t b;
  int64_t h;
  int64_t q;
  int64_t kv;
};

double expected_score(const AttentionSpec& spec, double score, const ScoreIndex& at);
bool is_shown(const AttentionSpec& spec, const ScoreIndex& at);

std::string detail_of(ScoreModKind kind);
std::string detail_of(MaskModKind kind);

}  // namespace lanewise::suite
