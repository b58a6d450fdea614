#pragma once

#include <array>

#include <lanewise/dsl/val.h>
#include <lanewise/tile/crew.h>

namespace lanewise::tile {

/// Which two elements of a block of 8 x 8 a lane holds.
struct LaneLayout {
  std::array<int, 3> row_bits;   ///< The bits of the lane's number that make the row, lowest first.
  std::array<int, 2> pair_bits;  ///< Likewise for half the first column.

  static LaneLayout of(const Crew& crew);

  Val row() const;
  Val column() const;
};

}  // namespace lanewise::tile
