#pragma once

#include <functional>
#include <future>

#include <lanewise/models/model.h>

#include "models/decoder.h"
#include "models/sizes.h"

namespace lanewise::models {

/// The shared state behind a `Model`.
struct [[gnu::visibility("hidden")]] Loaded {
  Decoder decoder;
  Sizes sizes;
  int64_t bytes_per_token;
  std::shared_future<Tokenizer> tokenizer;  ///< Ready: it holds the tokenizer or the error.
};

/// Loads the weights, while `read_tokenizer` runs on another thread.
Model load(const ModelConfig& config, Source& source, const ModelOptions& options,
           const std::function<Tokenizer()>& read_tokenizer);

}  // namespace lanewise::models
