#pragma once

#include <optional>

#include <lanewise/tiles.h>

#include "ops/attention/inputs.h"

namespace lanewise::ops {

enum class KvPart : uint8_t { keys, values };

/// The rows of a KV tile.
struct KvRows {
  Val first_key;  ///< The first position that belongs to the tile.
  /// A column tile, whose rows read as zeros where it is negative. If the form `has_whole_tiles`,
  /// it may instead be the position of row 0 alone, which lets TMA load the tile. Rows outside the
  /// page of `first_key` then read as zeros.
  Val positions;
  /// The page of `first_key`, if the form `has_page_per_tile`.
  std::optional<Val> page;
};

/// The keys and values of one KV head of one sequence, by position. It alone knows how the cache is
/// stored: dense, varlen, ring or paged. A length or an offset out of range is noted in `checks`,
/// and replaced by an empty range.
class KvSource {
 public:
  KvSource(Kernel& k, const KvForm& form, const AttentionInputs& inputs, const Val& sequence,
           const Val& head, InputChecks& checks);

  /// The positions that the cache holds. They end at the sequence's length.
  Interval positions() const;

  /// With pages: the page table's entry for a slot.
  Val page_of(const Val& slot, const LoadOptions& options) const;
  /// Loads a tile of keys or values, from `column` on. The rows of an invalid page read as zeros.
  Val load(KvPart part, const KvRows& rows, const Val& column, tiles::Shape shape,
           CacheHint hint) const;
  /// Reports invalid page table entries for these positions, which `load` skips silently.
  void check_pages(const Interval& range) const;

  /// For an array with an element per cache slot, those of the keys where `mask` is true, and zero
  /// elsewhere. The cache must hold those keys.
  Val load_by_slot(const View& array, const Keys& keys, const Val& mask) const;

 private:
  Val capacity() const { return slots_.size(); }
  /// In a ring, the position must not have been overwritten.
  Val slot_of(const Val& position) const;
  Val entry_of(const Val& slot) const;
  Val is_page(const Val& entry) const;
  tiles::Corner corner_of(const KvRows& rows, int count, const Val& column) const;

  const KvForm& form_;
  const AttentionInputs& inputs_;
  Val sequence_;
  Val head_;
  Interval slots_;
  Val length_;
  /// In a ring, the position that was last written to slot 0. Earlier ones lie at the ring's end.
  Val round_start_;
};

}  // namespace lanewise::ops
