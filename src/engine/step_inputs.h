#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/step_shape.h"
#include "models/batch.h"

namespace lanewise::engine {

/// A run of 32-bit words in a step's inputs.
struct Field {
  int64_t at = 0;
  int64_t size = 0;

  Tensor in(const Tensor& words) const { return words.slice(0, at, at + size); }
};

/// All that a step tells the device, as one array of words, whose layout follows from the step's
/// shape. The logit edits come after the fields, as (row, token, bias), since their number varies.
struct InputLayout {
  struct Span {
    Field starts, kept_starts, lengths;
    std::vector<Field> pages;
  };

  InputLayout(const StepShape& its_shape, size_t groups);

  /// The views of `words` that the model takes.
  models::Batch batch(const Tensor& words) const;

  StepShape shape;
  int64_t size = 0;
  Field turn;  ///< Which half of the mailboxes the step uses.
  Field edit_count;
  /// A negative id, -1 - r, stands for the token that the step before sampled in row r.
  Field ids;
  Field positions, kept;
  std::vector<Field> slots;
  Span decoding, prompts;
  // These have an item for each sampled row, if the sampler needs them.
  Field seeds, counters, temperatures, top_k, top_p, min_p, repetition, frequency, presence;
  Field has_mask;
  /// Three words: where the row's page table is, its sequence's length, and its prompt's.
  Field histories;
};

/// Fills `words` for a step, all but the turn.
void write_inputs(const Step& step, const Arrangement& arrangement, const InputLayout& layout,
                  int64_t page_size, std::vector<int32_t>& words);

}  // namespace lanewise::engine
