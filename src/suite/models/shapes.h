#pragma once

#include <string>

#include <lanewise/models/config.h>

#include "suite/models/random_source.h"

namespace lanewise::suite {

/// The configuration of a well-known model, without its weights.
struct ModelShape {
  std::string name;
  ModelConfig config;
  std::string format;  ///< The format of most of its weights.
  RandomSource::FormatOf format_of;
};

ModelShape llama_1b();
/// The format may also be "q4_k_m", which is llama.cpp's mix of q4_k and q6_k.
ModelShape llama_8b(const std::string& format);
/// So small that the host's work shows in its steps.
ModelShape tiny_llama();
ModelShape qwen3_30b();
ModelShape gpt_oss_20b();
/// As in llama.cpp's files, the embedding table is q8_0 whatever the format.
ModelShape smollm2_135m(const std::string& format);

}  // namespace lanewise::suite
