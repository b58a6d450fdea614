#pragma once

#include <cstdint>
#include <vector>

#include <lanewise/ops/attention.h>

namespace lanewise::models {

/// Sequences that one call of `attention` serves. Their rows follow one another.
struct BatchSpan {
  int64_t rows = 0;
  Packing queries;            ///< Undefined if each sequence has one row.
  Tensor lengths;             ///< i32 [sequences], including the new tokens.
  std::vector<Tensor> pages;  ///< For each cache group, the page table: i32 [sequences, pages].
};

/// The new tokens of many sequences, end to end. A padding token has the slot -1, and belongs to a
/// sequence of length 0. On a GPU, the unused slots of a sequence's last page hold finite values.
struct Batch {
  Tensor ids;                 ///< i32 [tokens]
  Tensor positions;           ///< i32 [tokens]
  std::vector<Tensor> slots;  ///< For each cache group, where each token's KV goes: i32 [tokens].
  std::vector<BatchSpan> spans;

  /// The rows whose outputs are wanted, as i32 [kept], or undefined for all. They are the last rows
  /// of their sequences. For the others, the last layer only writes the keys and values.
  Tensor kept;
  std::vector<BatchSpan> kept_spans;  ///< The spans of those rows alone.
};

}  // namespace lanewise::models
