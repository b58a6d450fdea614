#pragma once

#include <functional>

#include "ops/attention/query_block.h"

// Stream-K for a batch of decoding sequences, whose lengths only the device knows. The KV tiles of
// all (sequence, KV head) pairs are laid end to end, and each persistent group takes an equal
// *share* of them. A *piece* is what one group has of one pair:
//
//     pair of each tile     a a b b b b b b b c d d
//     its group             0 0 0 1 1 1 2 2 2 3 3 3
//
// Only b is cut, into three pieces, so only b has partials to merge. A group has at most two pieces
// of cut pairs, one at each end of its share, which bounds the scratch for any batch.

namespace lanewise::ops {

struct KvPiece {
  Val is_whole;  ///< Whether it is all of its pair.
  Val slot;      ///< Otherwise, where its partial goes.
};

/// Where the partial of one of a group's pieces goes.
Val slot_of_piece(const Val& group, const Val& starts_pair);

/// Each group writes a row of "cuts", which tells the merge kernel about the pair that starts in
/// its share and ends in a later one. These are the columns.
struct KvCut {
  enum Column : uint8_t {
    rows,  ///< 0 if there is no such pair.
    pieces,
    batch,  ///< This and the next two are the `OutputRow` of the pair's first row.
    head,
    query,
    columns,
  };
};

/// One group's share. It declares "sequences", "most_keys", "least_share" and "cuts". The
/// constructor reads only the lengths, so it may run before the wait for earlier launches.
class KvShare {
 public:
  KvShare(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs);

  /// Calls `attend` in a device loop for each piece that has queries, and writes the group's cut.
  void for_each_piece(const std::function<void(const QueryBlock&, const KvPiece&)>& attend);

 private:
  /// An estimate of what one of a sequence's pairs costs, in tiles. It is at least 1, and 0 past
  /// the last sequence.
  Val tiles_of(const Val& sequence) const;
  /// The tiles of all pairs of `count` sequences.
  Val tiles_from(const Val& sequence, int count) const;
  Val count_all_tiles() const;
  /// Moves on, `count` sequences at a time, for as long as those end before the share.
  void skip_sequences(int count);

  Kernel& k_;
  const AttentionSpec& spec_;
  const AttentionInputs& inputs_;
  Val sequences_;
  Val most_keys_;
  Val total_;
  Val size_;
  Var next_;  // The share's next tile, in the numbering of all of them.
  Var sequence_ = Val(0);
  Var sequence_start_ = Val(0);
};

}  // namespace lanewise::ops
