#pragma once

#include <cstdint>

#include "models/layers/mlp.h"

namespace lanewise::models {

/// The K of packed weights, which all experts are, must be a multiple of this.
inline constexpr int64_t packed_unit = 32;

/// An expert's intermediate size after padding. It is the K of the down projection.
int64_t loaded_expert_width(const ModelConfig& config);

/// A layer's experts in any of the usual layouts: stacked or one by one, and with the gate and up
/// rows fused or apart. Only GGUF has biases for them.
StoredMlp stored_experts(const Loader& layer, bool requires_bias = false);

/// A mixture of experts (MoE). The router chooses each token's experts e, and their shares:
///
///   x += sum of share(e) Wdown[e] swiglu(Wgate[e] n, Wup[e] n)      with n = RMSNorm(x)
class Experts {
 public:
  struct Spec {
    Name norm;
    Name router;
    bool router_bias = false;    ///< As `required` for `Loader::bias`.
    bool softmax_first = false;  ///< As in `RouteOptions`.
    Swiglu swiglu;
  };

  Experts(const Loader& layer, const StoredMlp& experts, const Spec& spec);

  Tensor operator()(Pass& pass, const Tensor& x) const;

 private:
  int64_t count_;
  int64_t active_;
  bool softmax_first_;
  bool exact_activations_;
  RmsNorm norm_;
  Projection router_;
  GateAndUp gate_and_up_;
  Projection down_;
};

}  // namespace lanewise::models
