#pragma once

#include "ops/sort/kernels.h"

// The kernels of a radix sort along the last axis. Pass p moves the keys into the order of byte p,
// and keeps the order of those that tie. To place a tile's keys it needs, for each digit, how often
// that occurs in the whole row, and in the row's earlier tiles:
//
// - "totals" is [rows, passes, radix], in the index type.
// - "counts" is [tiles of all rows, radix], likewise.
//
// In one sweep, `radix_count` finds the totals of all passes beforehand, and the groups of
// `radix_scatter` tell each other their counts. Otherwise each pass launches all three kernels.

namespace lanewise::ops {

inline constexpr int radix_bits = 8;
inline constexpr int radix = 1 << radix_bits;

/// In one sweep, a count shares its word with this many flags.
inline constexpr int radix_flag_bits = 2;

struct RadixSpec {
  SortSpec sort;           ///< A team is a whole group: one thread, or at least `radix` of them.
  bool one_sweep = false;  ///< It needs `Target::has_forward_progress`.
  int resident_groups = 1;

  int passes() const { return size_of(sort.dtype); }
  bool operator==(const RadixSpec&) const = default;
};

/// In one sweep it adds to "totals", with any number of groups for each row. Otherwise it writes
/// the "counts" of pass "pass", with a group for each tile.
KernelDef radix_count_kernel(const RadixSpec& spec);

struct RadixScanSpec {
  DType index_type = i32;
  int threads = 1;

  bool operator==(const RadixScanSpec&) const = default;
};

/// Turns each tile's "counts" into those of the row's earlier tiles, and writes the "totals" of
/// pass "pass". It needs a group for each digit of each row.
KernelDef radix_scan_kernel(const RadixScanSpec& spec);

/// Does pass "pass", with a group for each tile. In one sweep, "counts" and the "tickets", one for
/// each pass, must be zero before the first.
KernelDef radix_scatter_kernel(const RadixSpec& spec);

}  // namespace lanewise::ops
