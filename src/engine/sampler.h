#pragma once

#include <cstdint>

#include "engine/step_inputs.h"
#include "models/decoder.h"

namespace lanewise::engine {

/// A step's inputs, where the device reads them.
struct DeviceInputs {
  const InputLayout& layout;
  Tensor words;
  Tensor mailbox;  ///< For the logit edits.
  Tensor history;  ///< As in `KvPool`.
  Tensor masks;    ///< As in `TokenMasks`, if a row has a grammar.
};

/// What the sampler gives besides the tokens. What nobody asked for is undefined.
struct SamplerOutputs {
  Tensor best;          ///< f32 [rows]: each row's largest logit, which is NaN if any is.
  Tensor logprobs;      ///< f32 [rows, 1]
  Tensor top_ids;       ///< i32 [rows, top]
  Tensor top_logprobs;  ///< f32 [rows, top]
};

/// The LM head and all that follows it, with each row's own settings, on the device.
class Sampler {
 public:
  explicit Sampler(const models::Decoder& decoder) : decoder_(decoder) {}

  /// How many of the most likely tokens each row reports.
  int64_t top() const;
  /// `rows` is the last layer's output. `tokens` is i32 [rows], and always gets valid ids.
  SamplerOutputs record(Commands& commands, const DeviceInputs& inputs, const Tensor& rows,
                        const Tensor& tokens) const;

 private:
  const models::Decoder& decoder_;
};

}  // namespace lanewise::engine
