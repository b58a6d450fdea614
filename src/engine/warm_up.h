#pragma once

#include <vector>

#include "engine/scheduler.h"
#include "engine/step_shape.h"

namespace lanewise::engine {

/// Shapes of steps that together launch every kernel that an engine can come to need.
struct WarmUp {
  std::vector<StepShape> whole;          ///< Each bucket of rows.
  std::vector<StepShape> for_sampler;    ///< Each bucket of sampled rows, with each form.
  std::vector<StepShape> for_attention;  ///< A grid of sequences, queries and keys.
};

WarmUp shapes_to_warm_up(const StepLimits& limits, const Buckets& buckets);

}  // namespace lanewise::engine
