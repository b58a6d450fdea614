#pragma once

#include <functional>
#include <future>
#include <memory>

#include <lanewise/models/model.h>

#include "grammar/compiler.h"
#include "models/decoder.h"
#include "models/sizes.h"

namespace lanewise::models {

/// The shared state behind a `Model`.
struct [[gnu::visibility("hidden")]] Loaded {
  Decoder decoder;
  Sizes sizes;
  int64_t bytes_per_token;
  std::shared_future<Tokenizer> tokenizer;  ///< Ready: it holds the tokenizer or the error.
  std::unique_ptr<grammar::Compiler> grammars = std::make_unique<grammar::Compiler>();
};

/// Loads the weights, while `read_tokenizer` runs on another thread.
Model load(const ModelConfig& config, Source& source, const ModelOptions& options,
           const std::function<Tokenizer()>& read_tokenizer);

}  // namespace lanewise::models
