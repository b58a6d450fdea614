#pragma once

#include <vector>

#include "models/arch/architecture.h"

namespace lanewise::models {

struct Assembled {
  Network network;
  Needs needs;
};

/// Has the architecture of `config` take its tensors from `source`.
Assembled assemble(const ModelConfig& config, Source& source, const Builder& builder);

/// A loaded model of any architecture.
struct Decoder {
  ModelConfig config;
  DType dtype;
  Network network;

  /// Runs all layers, and gives the rows [kept, width] that the pass wants logits for.
  Tensor forward(Pass& pass) const { return network.forward(pass); }
  /// Applies the final norm and the LM head to such rows, which gives their logits.
  void lm_head(Commands& commands, const Tensor& x, const Tensor& out) const {
    network.head.logits(commands, x, out);
  }
  /// The same fused with an argmax, for greedy decoding. It gives the token and its logit.
  void lm_head_argmax(Commands& commands, const Tensor& x, const ArgmaxResult& out) const {
    network.head.argmax(commands, x, out);
  }
};

}  // namespace lanewise::models
