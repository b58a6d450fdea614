#include "models/layers/embedding.h"

#include <lanewise/ops/gather.h>

namespace lanewise::models {
namespace {

std::string head_name(const Loader& model) { return model.own({"lm_head", "output"}); }

Weights vocabulary_table(const Loader& scope, const std::string& name) {
  const ModelConfig& config = scope.config();
  return scope.builder().matrix(scope.matrix(name + ".weight", {config.vocabulary, config.width}));
}

Weights embedding_table(const Loader& model) {
  const Loader body = model.body();
  const std::string name = model.own({"embed_tokens", "token_embd"});
  // A safetensors file keeps only one of two tied tensors, and it may be either.
  const bool is_stored_as_head = model.config().ties_embeddings && !body.has(name + ".weight") &&
                                 model.has(head_name(model) + ".weight");
  return is_stored_as_head ? vocabulary_table(model, head_name(model))
                           : vocabulary_table(body, name);
}

}  // namespace

Embedding::Embedding(const Loader& model) : table_(embedding_table(model)) {}

Tensor Embedding::operator()(Pass& pass) const {
  std::visit(
      [&](const auto& table) { embedding(pass.commands(), table, pass.ids(), pass.stream()); },
      table_);
  return pass.stream();
}

LmHead::LmHead(const Loader& model, const Embedding& embedding)
    : weights_(model.config().ties_embeddings ? embedding.table_
                                              : vocabulary_table(model, head_name(model))),
      options_{
          .norm = model.body().norm({"norm", "output_norm"}),
          .bias = model.built(model.bias(head_name(model), {model.config().vocabulary}, false)),
          .exact_activations = model.builder().exact_activations} {}

void LmHead::logits(Commands& commands, const Tensor& x, const Tensor& out) const {
  linear(commands, x, weights_, out, options_);
}

void LmHead::argmax(Commands& commands, const Tensor& x, const ArgmaxResult& out) const {
  linear_argmax(commands, x, weights_, out, options_);
}

}  // namespace lanewise::models
