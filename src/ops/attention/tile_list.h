#pragma once

#include <optional>

#include "ops/attention/query_block.h"

namespace lanewise::ops {

struct KvTile {
  Val first_key;
  Val needs_mask;  ///< False if every query of the block sees every key of the tile.
};

/// The KV tiles that a group visits, one in each step of its main loop. Without `lists_tiles` in
/// the spec, those are all of the block's tiles. With it, they are read from "tile_lists", where
/// `list_tiles_kernel` has left out the ones that the masks hide wholly.
///
/// A list starts with its length. Each entry is twice a tile's number, plus 1 if it needs the mask.
class TileList {
 public:
  TileList(Kernel& k, const AttentionSpec& spec, const QueryBlock& block);

  const Val& steps() const { return steps_; }
  KvTile operator[](const Val& step) const;
  /// Whether no later step is in the same segment; see segments.h.
  Val ends_segment(const Val& step) const;

 private:
  const QueryBlock& block_;
  int segment_keys_;
  std::optional<View> list_;
  Val steps_;
};

}  // namespace lanewise::ops
