#pragma once

#include "ops/attention/masks.h"
#include "ops/attention/output.h"

namespace lanewise::ops {

/// One group's work: a block of query rows of one sequence and KV head, and a range of keys. The G
/// query heads of a GQA group are packed into the rows, so that they share each KV tile: row r is
/// query r / G of head r % G.
///
/// On a GPU, KV tiles are aligned to the last key that the block sees, and are visited backwards.
/// No tile then reaches past the sequence's length, and the causal diagonal crosses as few tiles as
/// possible. With segments, tiles start at multiples of their size, so a key has the same place in
/// its tile for every query block.
class QueryBlock {
 public:
  struct Place {
    Val sequence;
    Val kv_head;
    Val block;
  };

  /// Returns from the kernel if the group has no rows.
  QueryBlock(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs,
             const Place& place);
  QueryBlock(const QueryBlock&) = delete;
  QueryBlock& operator=(const QueryBlock&) = delete;

  const Place& place() const { return place_; }
  const KvSource& source() const { return source_; }
  const Masks& masks() const { return masks_; }
  const Val& rows() const { return rows_; }
  /// A row past the end is clamped to the last one.
  Query query_of(const Val& row) const;
  /// A row past the end has the query -1, and so is outside any view.
  OutputRow output_row(const Val& row) const;

  /// The group's share of the keys that the masks' bands show to any of its rows.
  const Interval& keys() const { return keys_; }
  Val tiles() const;
  Val first_key_of(const Val& tile) const;
  Val bands_show_all_of(const Val& tile) const;
  /// The scores of a tile that are not padding.
  ScoreRegion region_of(const Val& tile) const;
  /// What `KvSource::load` takes for the tile that starts at this key.
  Val positions_from(const Val& first_key) const;

 private:
  Val first_row() const;
  Interval band_of(const Val& row) const { return masks_.band_of(query_of(row).index); }
  Val count_rows() const;
  Interval find_keys(Kernel& k) const;

  const AttentionSpec& spec_;
  Place place_;
  Interval queries_;  // The sequence's rows of q.
  KvSource source_;
  Masks masks_;
  Val rows_;
  Interval keys_;
  Interval visible_to_all_;
};

}  // namespace lanewise::ops
