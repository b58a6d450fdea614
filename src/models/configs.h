#pragma once

#include <lanewise/formats/weight_file.h>
#include <lanewise/models/config.h>

#include "models/settings.h"

namespace lanewise::models {

/// From config.json and generation_config.json. What they leave out is as in transformers.
ModelConfig config_of_folder(const Setting& file, const Setting& generation);

/// What the metadata leaves out is as in llama.cpp, or follows from which tensors there are.
ModelConfig config_of_gguf(const WeightFile& file);

/// As gpt-oss has it.
inline constexpr Swiglu gpt_oss_swiglu{.limit = 7, .alpha = 1.702f, .offset = 1};

inline constexpr int64_t most_layers = 4096;

}  // namespace lanewise::models
