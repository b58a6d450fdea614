#pragma once

#include <cstdint>
#include <vector>

#include <lanewise/models/context.h>

#include "suite/models/shapes.h"

namespace lanewise::suite {

/// A model with random weights and no tokenizer.
Model load_random(const ModelConfig& config, RandomSource& source, const ModelOptions& options);
/// Likewise. Throws `Skip` if the device has no room for it.
Model random_model(const ModelShape& shape, const Device& device, int64_t context);

std::vector<Token> random_prompt(const Model& model, int64_t length, uint32_t seed);

/// The bytes that a step must read for so many sequences of that length.
int64_t step_bytes(const ModelShape& shape, DType dtype, int64_t sequences, int64_t length);

/// Throws `Mismatch` unless the greedy tokens that decode steps gave for a prompt agree with the
/// logits of a prefill. The two use different kernels, so each checks the other.
void check_against_prefill(Context& context, std::vector<Token> prompt, std::vector<Token> reply);

}  // namespace lanewise::suite
