#pragma once

#include <string>

#include <lanewise/models/config.h>

#include "suite/models/random_source.h"

namespace lanewise::suite {

/// A well-known model without its weights.
struct ModelShape {
  std::string name;
  ModelConfig config;
  std::string format;  ///< Of most of its weights.
  RandomSource::FormatOf format_of;
};

ModelShape llama_1b();
ModelShape llama_8b();
ModelShape qwen3_30b();
ModelShape gpt_oss_20b();
/// As in llama.cpp's files, its table is in q8_0 whatever the format.
ModelShape smollm2_135m(const std::string& format);

}  // namespace lanewise::suite
