#include "suite/models/random_model.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/fail.h"
#include "models/loaded.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {

Model load_random(const ModelConfig& config, RandomSource& source, const ModelOptions& options) {
  return models::load(config, source, options, []() -> Tokenizer {
    fail(ErrorCode::unsupported, "random weights have no tokenizer");
  });
}

Model random_model(const ModelShape& shape, const Device& device, int64_t context) {
  RandomSource source(shape.format_of);
  try {
    return load_random(shape.config, source, {.device = device, .context = context});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    throw Skip(error.what());
  }
}

std::vector<Token> random_prompt(const Model& model, int64_t length, uint32_t seed) {
  std::vector<Token> prompt(length);
  std::mt19937 random(seed);
  for (Token& token : prompt) token = static_cast<Token>(random() % model.config().vocabulary);
  return prompt;
}

int64_t step_bytes(const ModelShape& shape, DType dtype, int64_t sequences, int64_t length) {
  RandomSource source(shape.format_of);
  const models::Survey survey(shape.config, source);
  return survey.bytes_per_token +
         sequences * models::CacheLayout(survey.caches, dtype).seen_bytes(length);
}

void check_against_prefill(Context& context, std::vector<Token> prompt, std::vector<Token> reply) {
  // A correct token is at or near the top of the logits, and a wrong one is about four standard
  // deviations below. Some may disagree, since rounding occasionally routes a token to another
  // expert.
  constexpr int64_t length = 16;
  prompt.insert(prompt.end(), reply.begin(), reply.end() - 1);
  reply.erase(reply.begin(), reply.end() - length);
  const Tensor logits = context.logits(prompt, length);
  int64_t agreeing = 0;
  for (int64_t i = 0; i < length; ++i) {
    const std::vector<float> row = logits.at(0, i).to_vector<float>();
    double squares = 0;
    for (const double logit : row) squares += logit * logit;
    agreeing += std::ranges::max(row) - row[reply[i]] < 0.5 * std::sqrt(squares / row.size());
  }
  if (4 * agreeing < 3 * length)
    mismatch("of {} tokens that steps chose, a chunk agrees with {}", length, agreeing);
}

}  // namespace lanewise::suite
