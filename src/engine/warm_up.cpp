#include "engine/warm_up.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace lanewise::engine {
namespace {

/// 1, `factor`, its square and so on, and then `most`.
std::vector<int64_t> powers_up_to(int64_t most, int64_t factor) {
  std::vector<int64_t> all;
  for (int64_t power = 1; power < most; power *= factor) all.push_back(power);
  all.push_back(most);
  return all;
}

/// Without padding, every count is a bucket, but kernels change only at some.
std::vector<int64_t> row_buckets(int64_t most, Buckets buckets) {
  buckets.pads_rows = true;
  std::vector<int64_t> all;
  for (int64_t rows = 1; rows < most; rows = buckets.rows(rows + 1)) all.push_back(rows);
  all.push_back(most);
  return all;
}

StepShape prompts(int64_t sequences, int64_t rows, int64_t longest, int64_t pages, int64_t kept) {
  return {.prompts = {sequences, rows, longest, pages},
          .kept_prompts = {sequences, kept, ceil_div(kept, sequences), pages},
          .sampled = kept};
}

}  // namespace

WarmUp shapes_to_warm_up(const StepLimits& limits, const Buckets& buckets) {
  constexpr int64_t most_keys = 1 << 15;  // Longer sequences take the same kernels.
  const int64_t most_tokens = std::max(limits.tokens, limits.prefill_tokens);
  const int64_t most_sampled = std::min(limits.sequences * buckets.longest_decoding, most_tokens);
  const int64_t most_pages = std::min(buckets.most_pages, ceil_div(most_keys, buckets.page_size));
  WarmUp all;
  for (const int64_t rows : row_buckets(most_tokens, buckets)) {
    StepShape shape = buckets.padded(prompts(1, rows, rows, 1, rows <= most_sampled ? rows : 1));
    all.whole.push_back(shape);
    if (rows > most_sampled) continue;
    for (const SamplerForm& form : {SamplerForm{.edits = true, .masks = true},
                                    {.draws = true},
                                    {.draws = true, .filters = true, .logprobs = true},
                                    {.penalizes = true},
                                    {.draws = true, .penalizes = true},
                                    {.draws = true, .filters = true, .penalizes = true}}) {
      shape.sampler = form;
      all.for_sampler.push_back(shape);
    }
  }
  for (const int64_t pages : powers_up_to(most_pages, 2)) {
    for (const int64_t sequences : powers_up_to(limits.sequences, 2)) {
      for (const int64_t longest : powers_up_to(buckets.longest_decoding, 8)) {
        all.for_attention.push_back({.decoding = {sequences, sequences * longest, longest, pages}});
      }
    }
    for (const int64_t sequences : powers_up_to(limits.sequences + 1, 4)) {
      for (const int64_t longest : powers_up_to(most_tokens, 2)) {
        const int64_t rows = buckets.rows(std::min(sequences * longest, most_tokens));
        all.for_attention.push_back(prompts(sequences, rows, longest, pages, 0));
      }
    }
  }
  return all;
}

}  // namespace lanewise::engine
