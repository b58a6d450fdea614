#pragma once

#include "tiles/program.h"

namespace lanewise::tiles_internal {

/// What is known of an index at compile time, if no arithmetic overflows.
struct IndexFacts {
  int low_zeros = 0;  ///< It is a multiple of 2 to this power.
  bool is_non_negative = false;

  static IndexFacts of(const Program& program, Id id);
  bool is_multiple_of(int power_of_two) const;
  bool operator==(const IndexFacts&) const = default;
};

/// Whether the first column of a tile's load or store is as aligned as the view's rows are, up to
/// `bytes`, which is a power of two.
bool starts_aligned(const Program& program, Id access, int bytes);

}  // namespace lanewise::tiles_internal
