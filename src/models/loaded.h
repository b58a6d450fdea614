#pragma once

#include <functional>
#include <future>

#include <lanewise/models/model.h>

#include "models/decoder.h"
#include "models/sizes.h"

namespace lanewise::models {

/// What a `Model` refers to.
struct [[gnu::visibility("hidden")]] Loaded {
  Decoder decoder;
  Sizes sizes;
  int64_t bytes_per_token;
  int64_t context;
  std::shared_future<Tokenizer> tokenizer;  ///< It is ready, or holds why there is none.
};

/// `read_tokenizer` runs on another thread meanwhile.
Model load(const ModelConfig& config, Source& source, const ModelOptions& options,
           const std::function<Tokenizer()>& read_tokenizer);

}  // namespace lanewise::models
