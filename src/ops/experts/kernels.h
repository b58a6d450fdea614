#pragma once

#include <optional>

#include <lanewise/dsl/kernel.h>
#include <lanewise/runtime/registry.h>

#include "ops/row_walk.h"

namespace lanewise::ops {

struct RouteSpec {
  DType dtype = f32;
  int experts_per_lane = 1;
  bool softmax_first = false;
  DType index_type = i32;

  static constexpr int most_experts_per_lane = 16;
  bool operator==(const RouteSpec&) const = default;
};

/// Launch a group per token. k must not exceed the subgroup size.
KernelDef route_kernel(const RouteSpec& spec);

struct CombineSpec {
  RowWalk walk;
  DType results = f32;
  DType weights = f32;
  std::optional<DType> residual;
  DType out = f32;
  /// How many of a token's k choices are unrolled, so that their loads are in flight together.
  int choices = 1;

  bool operator==(const CombineSpec&) const = default;
};

/// Launch it as `plan_row_walk` says for the rows of "out".
KernelDef combine_kernel(const CombineSpec& spec);

void register_experts_kernels(Registry& registry);

}  // namespace lanewise::ops
