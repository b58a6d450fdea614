#pragma once

#include <optional>
#include <string>

#include <lanewise/tiles.h>

#include "ops/attention/coordinates.h"
#include "ops/attention/kernels.h"

namespace lanewise::ops {

/// Declares "q", "k" and "v".
struct AttentionInputs {
  AttentionInputs(Kernel& kernel, const AttentionForm& form);

  View q;
  View k;
  View v;
};

enum class KvPart : uint8_t { keys, values };

/// The keys and values of one KV head of one sequence, by position. It alone knows how the cache is
/// stored (dense, varlen, ring or paged), and it declares the kernel parameters for that. A length
/// or an offset out of range is reported, and replaced by an empty range.
class KvSource {
 public:
  KvSource(Kernel& k, const KvForm& form, const AttentionInputs& inputs, const Val& sequence,
           const Val& head);

  /// The positions that the cache holds. They end at the sequence's length.
  Interval positions() const;

  /// Loads a tile of keys or values, from `column` on. `positions` is a column tile, whose rows
  /// read as zeros where it is negative or the page is invalid. If the form `is_dense`, it may
  /// instead be the first position alone, which lets TMA load the tile.
  Val load(KvPart part, const Val& positions, const Val& column, tiles::Shape shape,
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

  const KvForm& form_;
  const AttentionInputs& inputs_;
  Val sequence_;
  Val head_;
  std::optional<View> pages_;
  Interval slots_;
  Val length_;
  /// In a ring, the position that was last written to slot 0. Earlier ones lie at the ring's end.
  Val round_start_;
};

/// The rows of `view` that belong to a sequence. With varlen it declares "`what`_starts" and
/// "longest_`what`".
Interval rows_of_sequence(Kernel& k, const std::string& what, bool is_varlen, const Val& sequence,
                          const View& view);

/// Whether a row of varlen queries belongs to no sequence. It declares "queries_starts".
Val is_outside_packed_queries(Kernel& k, const Val& row);

}  // namespace lanewise::ops
