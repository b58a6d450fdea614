#pragma once

#include <optional>

#include "ops/attention/masks.h"
#include "ops/attention/output.h"

namespace lanewise::ops {

/// One group's work: a block of query rows of one sequence and KV head, and a range of keys. The G
/// query heads of a GQA group are packed into the rows, so that they share each KV tile: row r is
/// query r / G of head r % G.
///
/// KV tiles start at the first key that the block sees. With pages or segments they start at
/// multiples of their size instead, so that a tile lies in one page, and a key has the same place
/// in its tile for every query block.
class QueryBlock {
 public:
  struct Place {
    Val sequence;
    Val kv_head;
    Val block;                      ///< It is empty if the sequence has no such block.
    std::optional<Interval> tiles;  ///< Which to take. By default all, or those of split y.
  };

  /// It only reads and computes, so it may run before the wait for earlier launches.
  QueryBlock(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs,
             const Place& place);
  QueryBlock(const QueryBlock&) = delete;
  QueryBlock& operator=(const QueryBlock&) = delete;

  /// Asserts that the sequence's length and offsets are in range.
  void report_faults() const { checks_.report(); }
  /// Whether it has no rows. The rest must not be used then.
  Val is_empty() const;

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
  /// The position in row 0 of that tile as it is loaded, which may lie before its first key.
  Val origin_of(const Val& first_key) const;
  Val bands_show_all_of(const Val& tile) const;
  /// The scores of a tile that are not padding.
  ScoreRegion region_of(const Val& tile) const;
  /// What `KvSource::load` takes for the tile that starts at this key.
  KvRows rows_from(const Val& first_key) const;

 private:
  Val first_row() const;
  Interval band_of(const Val& row) const { return masks_.band_of(query_of(row).index); }
  Val rows_left() const;
  Interval find_keys(Kernel& k) const;
  std::optional<Val> find_first_page() const;
  Val positions_from(const Val& first_key) const;

  const AttentionSpec& spec_;
  Place place_;
  InputChecks checks_;
  Interval queries_;  // The sequence's rows of q.
  KvSource source_;
  Masks masks_;
  Val rows_;
  Interval keys_;
  Interval visible_to_all_;
  /// It is loaded ahead, so that the first tile need not wait for the page table.
  std::optional<Val> first_page_;
};

}  // namespace lanewise::ops
