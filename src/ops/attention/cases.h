#pragma once

#include <optional>
#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// The axes that a mask has. It broadcasts along the others.
enum class MaskAxes : uint8_t { all, queries_and_keys, sequences_and_keys };

/// The functions that a case can pass; see case_mods.cpp.
enum class ScoreModKind : uint8_t { none, alibi, symmetric_alibi, relative_bias, by_every_index };
enum class MaskModKind : uint8_t { none, causal, band, documents, prefix, by_every_index };

struct AttentionSpec {
  DType dtype = bf16;
  int64_t sequences = 1;
  int64_t heads = 2;
  int64_t key_heads = 1;
  int64_t queries = 1;   ///< Per sequence, or with varlen the maximum.
  int64_t capacity = 1;  ///< Likewise. With pages, a multiple of the page size.
  int64_t head_size = 64;
  std::optional<int64_t> value_size;  ///< The head size if absent.

  bool causal = false;
  std::optional<int64_t> window;
  std::optional<float> scale;
  std::optional<float> softcap;
  std::optional<DType> sinks;
  std::optional<DType> mask;
  MaskAxes mask_axes = MaskAxes::all;
  ScoreModKind score_mod = ScoreModKind::none;
  MaskModKind mask_mod = MaskModKind::none;
  bool log_sum_exp = false;

  // Each list is empty, or has an entry for each sequence.
  std::vector<int64_t> lengths;
  bool ring = false;
  std::optional<int64_t> page_size;
  bool finite_padding = false;          ///< The slots beyond a length then hold ordinary numbers.
  std::vector<int64_t> packed_queries;  ///< The queries of each sequence.
  std::vector<int64_t> packed_keys;     ///< The capacity of each sequence.
  bool gives_longest = true;

  Layout in = Layout::contiguous;      ///< Of q, k and v.
  Layout out = Layout::contiguous;     ///< Of both outputs.
  Layout extras = Layout::contiguous;  ///< Of the tensors in the options.
  /// Whether q, k, v and the result are stored as [batch, positions, heads, size].
  bool heads_inside = false;

  /// A range wide enough that a few keys dominate each softmax.
  Data q = data::seeded(1, 3);
  Data k = data::seeded(2);
  Data v = data::seeded(3);
  Data sink_values = data::seeded(4, 6);
  std::optional<Data> mask_values;  ///< If absent, a quarter of the keys are hidden.

  int64_t result_size() const { return value_size.value_or(head_size); }
};

/// The case's shape is sequences x heads x queries x capacity x head size. Its inputs are q, k and
/// v as they are stored, then the sinks and the mask if it has them, then the other tensors. Its
/// outputs are the result and the log-sum-exp. Unless the data is generated on the device, every
/// slot of k and v beyond a sequence's length is NaN.
Case attention_case(const AttentionSpec& spec);

/// Compares the outputs with attention in f64. A large case is checked on a sample of its rows.
void check_attention(const AttentionSpec& spec, const Observed& seen);

void add_attention_contract_cases(const Group& group);
/// Seeded combinations of all the options.
void add_attention_combinations(const Group& group);
void add_attention_speed_rows(std::vector<Case>& cases);

}  // namespace lanewise::suite
