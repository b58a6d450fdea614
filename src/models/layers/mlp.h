#pragma once

#include <cstdint>
#include <optional>

#include "models/loader.h"

namespace lanewise::models {

/// The projections of a gated MLP, or of all experts, before they are loaded.
struct StoredMlp {
  StoredProjection gate_up;  ///< Interleaved gate and up rows. With `up`, only the gate rows.
  StoredProjection down;
  /// Only if gate and up differ in type, and so cannot be fused.
  std::optional<StoredProjection> up;
};

/// Interleaves the gate and up rows if their types allow it.
StoredMlp stored_mlp(const StoredProjection& gate, const StoredProjection& up,
                     const StoredProjection& down);
/// If only one of the two projections has a bias, the other gets zeros.
std::optional<Stored> interleaved_biases(const std::optional<Stored>& even,
                                         const std::optional<Stored>& odd);

/// The first half of a gated MLP: swiglu(Wgate n, Wup n), with n = RMSNorm(x).
class GateAndUp {
 public:
  GateAndUp(const Loader& layer, RmsNorm norm, const StoredMlp& stored, const Swiglu& swiglu);

  /// With `experts` [tokens, k], it writes a row of `hidden` for each chosen expert.
  void operator()(Commands& commands, const Tensor& x, const Tensor& hidden,
                  const Tensor& experts = {}) const;

 private:
  RmsNorm norm_;
  Projection gate_up_;
  std::optional<Projection> up_;
  Swiglu swiglu_;
  bool exact_activations_;
};

/// x += Wdown swiglu(Wgate n, Wup n)      with n = RMSNorm(x)
class Mlp {
 public:
  struct Spec {
    Name norm;
    Name gate = {"mlp.gate_proj", "ffn_gate"};
    Name up = {"mlp.up_proj", "ffn_up"};
    Name down = {"mlp.down_proj", "ffn_down"};
    bool bias = false;  ///< As `required` for `Loader::bias`.
  };

  Mlp(const Loader& layer, const Spec& spec);

  Tensor operator()(Pass& pass, const Tensor& x) const;

 private:
  Mlp(const Loader& layer, const Name& norm, const StoredMlp& stored);

  int64_t width_;
  GateAndUp gate_and_up_;
  Projection down_;
  bool exact_activations_;
};

}  // namespace lanewise::models
