#include <algorithm>

#include <lanewise/base/error.h>
#include <lanewise/ops/elementwise.h>

#include "models/loaded.h"
#include "text/tokenizer_parts.h"

namespace lanewise {
namespace models {
namespace {

/// A dense matrix in the activations' dtype stays a tensor, which is fastest. Any other is packed,
/// which keeps its size and its bits.
Weights load_matrix(Commands& commands, const Stored& stored, DType dtype) {
  const std::vector<Tensor> parts = stored.fetch(commands);
  const WeightFormat format = WeightFormat::named(stored.type);
  const bool is_one_dense = stored.is_dense() && stored.shape.size() == 2;
  if (is_one_dense && parts[0].dtype() == dtype) return parts[0];
  const bool has_whole_blocks = stored.shape.back() % format.coding().block == 0;
  Weights weights = has_whole_blocks ? Weights(pack_weights(commands, format, parts))
                                     : Weights(cast(commands, parts[0], dtype));
  commands.submit();
  return weights;
}

Decoder load_decoder(const ModelConfig& config, Source& source, const Sizes& sizes,
                     bool exact_activations) {
  Commands commands(sizes.device);
  const auto matrix = [&](const Stored& stored) {
    return load_matrix(commands, stored, sizes.dtype);
  };
  const auto vector = [&](const Stored& stored) { return stored.fetch(commands)[0].at(-1, 0); };
  Network network =
      assemble(config, source, {matrix, vector, sizes.device, exact_activations}).network;
  commands.submit().wait();
  sizes.device.trim_memory();
  return {config, sizes.dtype, std::move(network)};
}

/// Adds the tokenizer's end-of-turn tokens, since a config often lists only the end-of-text token.
void add_stop_tokens(const std::shared_future<Tokenizer>& read, std::vector<Token>& stop_tokens) {
  try {
    for (const Token token : text::stop_tokens_of(read.get())) {
      if (std::ranges::count(stop_tokens, token) == 0) stop_tokens.push_back(token);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `Model::tokenizer` throws it again
  }
}

}  // namespace

Model load(const ModelConfig& config, Source& source, const ModelOptions& options,
           const std::function<Tokenizer()>& read_tokenizer) {
  const Survey survey(config, source);
  const Sizes sizes(config, survey, options);
  sizes.expect_room(sizes.need(sizes.context), sizes.context);

  const std::shared_future<Tokenizer> tokenizer = std::async(std::launch::async, read_tokenizer);
  Decoder decoder = load_decoder(config, source, sizes, options.exact_activations);
  add_stop_tokens(tokenizer, decoder.config.stop_tokens);
  return Model(std::make_shared<const Loaded>(
      Loaded{std::move(decoder), sizes, survey.bytes_per_token, tokenizer}));
}

}  // namespace models

const ModelConfig& Model::config() const { return loaded_->decoder.config; }
const Device& Model::device() const { return loaded_->sizes.device; }
DType Model::dtype() const { return loaded_->decoder.dtype; }
int64_t Model::context() const { return loaded_->sizes.context; }
MemoryNeed Model::memory_need() const { return loaded_->sizes.need(context()); }
const Tokenizer& Model::tokenizer() const { return loaded_->tokenizer.get(); }

}  // namespace lanewise
