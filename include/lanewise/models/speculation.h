#pragma once

#include <variant>

#include <lanewise/models/model.h>

namespace [[gnu::visibility("default")]] lanewise {

/// Prompt lookup: the draft is what followed the sequence's last few tokens when they last
/// occurred.
struct NgramDraft {};

/// Where speculative decoding gets its draft tokens: nowhere, from n-grams, or from a smaller model
/// with the same tokenizer on the same device. One step verifies several. A draft token is accepted
/// if it is the token that the model chooses anyway, so drafts change no reply, greedy or sampled,
/// except through a GPU's rounding. A sequence whose drafts do not pay gets fewer, or none.
using Draft = std::variant<std::monostate, NgramDraft, Model>;

}  // namespace lanewise
