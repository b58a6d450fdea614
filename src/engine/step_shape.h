#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/step.h"

namespace lanewise::engine {

/// The sizes of one call of attention.
struct SpanShape {
  int64_t sequences = 0;
  int64_t rows = 0;
  int64_t longest = 0;  ///< The most rows of one sequence.
  int64_t pages = 0;    ///< The width of its page tables.

  bool operator==(const SpanShape&) const = default;
};

/// What any sequence of a step asks of the sampler. With none of it, the LM head takes the argmax.
struct SamplerForm {
  bool draws = false;
  bool filters = false;
  bool edits = false;
  bool masks = false;
  bool penalizes = false;
  bool logprobs = false;
  /// The settings of every row, as constants, which `sample` has faster paths for.
  std::optional<Filters> constant;

  bool operator==(const SamplerForm&) const = default;
};

/// All that decides which launches a step records, so steps of one shape can share a graph.
///
/// The rows of a step are those of `decoding`, then those of `prompts`, and then padding. The last
/// layer keeps all of the first, and the wanted ones of the second. The first `sampled` of the rows
/// that it keeps go to the sampler.
struct StepShape {
  SpanShape decoding;  ///< Sequences with a token or a few, such as drafts.
  SpanShape prompts;
  SpanShape kept_prompts;
  int64_t sampled = 0;
  SamplerForm sampler;

  int64_t tokens() const { return decoding.rows + prompts.rows; }
  int64_t kept() const { return decoding.rows + kept_prompts.rows; }
  bool operator==(const StepShape&) const = default;
};

/// Rounds the sizes of steps up to buckets, which bounds the number of kernels and of graphs.
struct Buckets {
  bool pads_rows = false;  ///< A CPU would pay for padding, and its kernels hardly depend on M.
  int64_t page_size = 0;
  int64_t most_pages = 0;
  int64_t longest_decoding = 1;  ///< The most rows of a sequence in `StepShape::decoding`.
  bool has_constant_filters = false;

  int64_t rows(int64_t count) const;
  StepShape padded(StepShape exact) const;
};

/// Where the rows of a step go.
struct Arrangement {
  struct Place {
    size_t row;  ///< Its index in the step.
    bool is_decoding;
    int64_t first_token = 0;
    int64_t first_kept = 0;
    int64_t kept = 0;  ///< Its last so many tokens.
  };

  Arrangement(const Step& step, const Buckets& buckets);

  StepShape shape;
  std::vector<Place> places;  ///< In the order of the batch.
};

}  // namespace lanewise::engine
