#pragma once

#include <cstdint>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/kernel_def.h>

// The small kernels around a step's forward pass. `mailbox` is a `Mailbox`'s tensor, and `turn`
// says which of its halves the step uses.

namespace lanewise::engine {

inline constexpr int step_threads = 256;

/// Copies a step's inputs from the host, and fills in the tokens that the step before sampled. It
/// also writes each token to its slot of `history`. Launch a thread per word of `inputs`.
KernelDef fetch_inputs_kernel();

/// Gives pages their first contents. Each of the `jobs` in the mailbox is (from, to, tokens): it
/// copies so many tokens, and zeroes the rest if `zeroes`. `pool` is [layers, pages, heads, words].
/// Along x, launch a group per job. Along y, launch one per layer and head.
KernelDef prepare_pages_kernel(bool zeroes);

/// Adds each edit in the mailbox to its logit. Launch any number of groups.
KernelDef edit_logits_kernel();

/// Sets the logits whose bits are clear to -infinity, in the rows that have a mask. Along x, launch
/// a thread per word of a mask. y is the row.
KernelDef mask_logits_kernel();

/// Lists each row's tokens as `sample` takes them for its penalties. Along x, launch a thread per
/// column of the lists. y is the row.
KernelDef gather_history_kernel();

/// Where a step's results lie in their mailbox, in words. The sampled tokens come first.
struct ResultLayout {
  int64_t finite;  ///< For each token of the step, whether its KV is.
  int64_t logprobs;
  int64_t top_ids;
  int64_t top_logprobs;
};

/// Writes a step's results to the host, and passes the turn on. `values` is an element of each slot
/// of the last layer's V. The next GEMM spreads a NaN over its whole row, so that one tells whether
/// any layer's KV is poisoned. Launch a thread per element of the longest input.
KernelDef report_results_kernel(DType cache_dtype);

}  // namespace lanewise::engine
