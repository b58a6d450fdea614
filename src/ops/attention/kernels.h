#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/runtime/registry.h>
#include <lanewise/tile/pipeline.h>

#include "ops/attention/mod_program.h"
#include "ops/view_form.h"

namespace lanewise::ops {

/// How the keys and the values are stored; see `KvSource`.
struct KvForm {
  ViewForm k;
  ViewForm v;
  bool has_lengths = false;
  bool ring = false;
  int page_size = 0;  ///< 0 without pages.
  bool varlen = false;

  /// Whether a tile of `keys` keys that starts at a multiple of that lies in one page.
  bool has_page_per_tile(int keys) const { return page_size > 0 && page_size % keys == 0 && !ring; }
  /// Whether a tile is a rectangle of k and v that no other sequence's rows border on.
  bool has_whole_tiles(int keys) const {
    return has_page_per_tile(keys) || (page_size == 0 && !ring && !varlen);
  }
  bool operator==(const KvForm&) const = default;
};

/// A user's function; see `Mod`.
struct ModForm {
  std::shared_ptr<const ModProgram> program;     ///< Null if there is none.
  std::vector<std::pair<ViewForm, int>> arrays;  ///< Each with its rank.

  bool loads_per_key() const { return program && program->loads_per_key(); }
  bool operator==(const ModForm& other) const {
    return arrays == other.arrays &&
           (program && other.program ? *program == *other.program : program == other.program);
  }
};

/// The score functions; see `Scoring`.
struct ScoreForm {
  bool has_softcap = false;
  ModForm mod;
  std::optional<ViewForm> bias;
  /// Whether the softmax applies the scale. The only function may then be a linear bias.
  bool scales_late = true;

  bool operator==(const ScoreForm&) const = default;
};

/// The masks; see `Masks`.
struct MaskForm {
  bool causal = false;
  bool has_window = false;
  std::optional<ViewForm> tensor;
  ModForm mod;
  bool differ_by_head = false;

  bool operator==(const MaskForm&) const = default;
};

/// The outputs, and the sinks, which apply after the last KV tile.
struct OutputSpec {
  ViewForm out;
  std::optional<DType> sinks;
  bool has_log_sum_exp = false;

  bool operator==(const OutputSpec&) const = default;
};

/// The part of the spec that follows from a call's arguments, before any tile size is chosen.
struct AttentionForm {
  ViewForm q;
  bool varlen_queries = false;
  KvForm kv;
  ScoreForm scores;
  MaskForm masks;
  OutputSpec output;
  DType index_type = i32;
  int gqa_group = 1;  ///< Query heads per KV head.

  bool operator==(const AttentionForm&) const = default;
};

/// How the groups along x divide the work.
enum class BlockSchedule : uint8_t {
  /// `blocks` groups for each (sequence, KV head) pair, with the pairs rounded up to a multiple of
  /// `section`.
  grid,
  /// For varlen queries: a group for each pair, and then `blocks` groups for each KV head, with the
  /// heads rounded up to a multiple of `section`. `blocks` is all rows over block M, rounded down.
  ragged,
  /// For one query block per pair: any number of persistent groups; see shares.h.
  shares,
};

struct AttentionSpec {
  AttentionForm form;
  int rows = 0;              ///< Block M. A row is one query head of one query; see `QueryBlock`.
  int keys = 0;              ///< Block N: the keys per KV tile.
  int padded_head_size = 0;  ///< Rounded up to a multiple of 16.
  int columns = 0;           ///< The value columns per group.
  PipelineSpec pipeline;
  bool q_in_registers = false;  ///< Otherwise Q is in shared memory.
  /// With split-KV (flash decoding), groups write "partials" and "stats", which a second launch
  /// merges.
  bool split_kv = false;
  BlockSchedule schedule = BlockSchedule::grid;
  int segment_keys = 0;      ///< Above 0 in the batch-invariant form; see segments.h.
  bool lists_tiles = false;  ///< Whether a first launch lists the tiles to visit; see `TileList`.
  CacheHint cache = CacheHint::normal;  ///< For keys and values.
  /// Whether to trigger programmatic dependent launch (PDL) at the start, so that the next kernel
  /// loads its weights while this one runs. Otherwise it is triggered after the main loop.
  bool triggers_pdl_early = false;

  bool is_wide() const { return pipeline.crew.is_wide(); }
  bool has_segments() const { return segment_keys > 0; }
  /// Splits start at multiples of this many keys.
  int split_grain() const { return has_segments() ? segment_keys : keys; }
  /// Whether those count from position 0, and not from the first key that a query block sees.
  bool aligns_tiles() const { return has_segments() || form.kv.has_page_per_tile(keys); }
  bool operator==(const AttentionSpec&) const = default;
};

/// The `BlockSchedule` gives the groups along x. y is the split, and z the slice of value columns.
KernelDef attention_kernel(const AttentionSpec& spec);
/// Writes the lists that `attention_kernel` reads if the spec `lists_tiles`.
KernelDef list_tiles_kernel(const AttentionSpec& spec);

struct MergeSplitsSpec {
  OutputSpec output;
  DType index_type = i32;
  bool varlen_queries = false;
  bool in_order = false;  ///< Whether the partials are segments, which are merged one by one.

  static constexpr int threads = 128;
  bool operator==(const MergeSplitsSpec&) const = default;
};

/// Merges split-KV partials. Along x, launch a group per output row; along y, one per `threads`
/// columns.
KernelDef merge_splits_kernel(const MergeSplitsSpec& spec);
/// Merges the pieces of `BlockSchedule::shares`. Along x, launch a group per share; along y, one
/// per `threads` columns; along z, one per row of a query block.
KernelDef merge_pieces_kernel(const MergeSplitsSpec& spec);
/// Merges the segments of the CPU's form. Launch a group of one thread per output row.
KernelDef merge_segments_kernel(const MergeSplitsSpec& spec);

void register_attention_kernels(Registry& registry);

}  // namespace lanewise::ops
