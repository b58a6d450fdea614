#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/loader.h"

namespace lanewise::models {

/// The RoPE that a model's attention layers share. Its table always has interleaved pairs, which
/// `project_qkv` needs for its fused paths, and layers reorder their Q and K rows to suit.
struct Rope {
  /// `options` describes the order of the rows in the checkpoint.
  Rope(const Loader& model, RopeOptions options);

  bool is_stored_interleaved;
  std::optional<RopeTable> table;  ///< Absent in a survey.
};

/// Causal self-attention with GQA, over the layer's window if it has one:
///
///   x += Wo attention(rope(Wq n), rope(Wk n), Wv n)      with n = RMSNorm(x)
class Attention {
 public:
  struct Spec {
    Name norm;
    Name query = {"self_attn.q_proj", "attn_q"};
    Name key = {"self_attn.k_proj", "attn_k"};
    Name value = {"self_attn.v_proj", "attn_v"};
    Name out = {"self_attn.o_proj", "attn_output"};
    bool qkv_bias = false;  ///< Both are as `required` for `Loader::bias`.
    bool out_bias = false;
    std::optional<Name> query_norm, key_norm;  ///< An RMSNorm of each head before RoPE (QK-norm).
    std::optional<Name> sinks;                 ///< The whole name of a logit for each head.
  };

  Attention(const Loader& layer, const Rope& rope, const Spec& spec);

  /// Gives the rows of x that the pass still needs, which after the last layer may be none.
  Tensor operator()(Pass& pass, const Tensor& x) const;

 private:
  int64_t cache_;
  int64_t heads_;
  std::optional<RopeTable> rope_;
  std::vector<Weights> qkv_;  // One matrix, or several if Q, K and V differ in type.
  ProjectQkvOptions projection_;
  AttentionOptions attention_;
  Projection out_;
};

}  // namespace lanewise::models
