#pragma once

#include "ops/linear/kernels.h"
#include "ops/tuning.h"

namespace lanewise::ops {

/// What a kernel is chosen by, beyond its `LinearSpec`.
struct LinearFacts {
  int64_t rows = 1;  ///< Of the result.
  int64_t n = 0;
  int64_t k = 0;
  int64_t matrices = 1;
  bool has_experts = false;
  bool x_fits_boxes = true;
  bool may_round = true;
};

Pairing choose_pairing(const Tuning& tuning, const LinearFacts& facts);

/// Which of the three kernels multiplies.
enum class Method : uint8_t { strips, bytes, tiles };

Method choose_method(const Tuning& tuning, const LinearSpec& linear, const LinearFacts& facts);

ByteSpec plan_bytes(const Tuning& tuning, const LinearSpec& linear, const LinearFacts& facts);

struct StripPlan {
  StripSpec spec;
  LaunchShape launch;
};

StripPlan plan_strips(const Tuning& tuning, const LinearSpec& linear, const LinearFacts& facts);

struct DecodingPlan {
  DecodingSpec spec;  ///< With splits, its result is still that of the whole product.
  Grid groups;
  int64_t part_steps = 0;
};

DecodingPlan plan_decoding(const Tuning& tuning, const LinearSpec& linear,
                           const LinearFacts& facts);

RoundRowsSpec plan_rounding(const Tuning& tuning, const LinearSpec& linear);

}  // namespace lanewise::ops
