#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

#include "engine/scheduler.h"
#include "engine/step_shape.h"
#include "models/cache_layout.h"

namespace lanewise::engine {

inline constexpr int64_t most_drafts = 4;

/// An engine's options, checked, with every size settled for its model and device.
struct Plan {
  /// These throw `invalid_argument` for a bad option, and `out_of_memory` if the pool does not fit.
  static Plan of(const Model& model, const EngineOptions& options);
  static Plan of(const Model& model, const ContextOptions& options);
  /// The plan of the engine that runs this one's draft model.
  Plan for_drafting() const;

  PageCache make_cache() const;
  Buckets buckets() const;
  /// Whether activations take blocks of a power of two bytes. A server sees prompts of every
  /// length, and a GPU's allocator would otherwise keep idle blocks for each of them.
  bool rounds_scratch_up() const { return warms_up && model.device().target().simt; }
  int64_t tuned(const std::string& key, int64_t otherwise) const;

  Model model;
  Draft draft;
  std::map<std::string, int64_t> tuning;
  int64_t context = 0;  ///< The most tokens in a sequence.
  StepLimits limits;
  models::PoolDemand pool;
  bool grows = true;  ///< Whether the pool's memory is taken on demand.
  /// A growing pool keeps this many tokens cached before it evicts any.
  int64_t least_cached_tokens = 0;
  bool warms_up = false;
  int64_t longest_decoding = 1;  ///< As in `Buckets`.
  /// Is called after each layer of a step with prompts, with the layers so far. It may throw.
  std::function<void(const Step&, int64_t layers)> progress;
};

}  // namespace lanewise::engine
