#pragma once

#include "models/loader.h"

// The two ends of a decoder. Load them before the layers: they are the largest tensors, and each
// needs twice its size while it is packed, so they go while memory is still empty.

namespace lanewise::models {

/// x = table[ids]
class Embedding {
 public:
  explicit Embedding(const Loader& model);

  Tensor operator()(Pass& pass) const;

 private:
  friend class LmHead;

  Weights table_;
};

/// logits = W RMSNorm(x), for x [rows, width]. W is the embedding table if the config ties them.
class LmHead {
 public:
  LmHead(const Loader& model, const Embedding& embedding);

  void logits(Commands& commands, const Tensor& x, const Tensor& out) const;
  void argmax(Commands& commands, const Tensor& x, const ArgmaxResult& out) const;

 private:
  Weights weights_;
  LinearOptions options_;
};

}  // namespace lanewise::models
