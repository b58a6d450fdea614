#pragma once

#include <string>
#include <thread>

#include <lanewise/engine/engine.h>

#include "suite/models/random_model.h"
#include "suite/models/random_source.h"

namespace lanewise {

/// A model of three layers, of which the first and the last have a window of 12, and the second has
/// experts. It has no tokenizer. Models of different widths are unrelated.
inline Model random_model(const ModelOptions& options, int64_t width = 64) {
  suite::RandomSource source([](const std::string& name) {
    return name.find("ffn") == std::string::npos ? "bf16" : "q8_0";
  });
  const ModelConfig config{.architecture = "qwen3_moe",
                           .vocabulary = 50,
                           .width = width,
                           .layers = {{.window = 12}, {.has_experts = true}, {.window = 12}},
                           .heads = 2,
                           .key_heads = 1,
                           .head_size = 32,
                           .rope = {.size = 32},
                           .mlp_width = 64,
                           .experts = 4,
                           .active_experts = 2,
                           .expert_width = 32};
  return suite::load_random(config, source, options);
}

/// Cancelled requests leave the engine a step later.
inline EngineStatistics statistics_once_idle(const Engine& engine) {
  for (;; std::this_thread::yield()) {
    const EngineStatistics now = engine.statistics();
    if (now.running + now.waiting == 0) return now;
  }
}

}  // namespace lanewise
