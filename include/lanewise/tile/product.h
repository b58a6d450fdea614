#pragma once

#include <lanewise/tile/fragments.h>
#include <lanewise/tile/shared_tile.h>

// Products of tiles, by the matrix unit of their crew, which all its threads call together. A
// product may go on in the background: until `finish_products`, nothing but another product may
// touch its sums, and nothing may write its factors.

namespace [[gnu::visibility("default")]] lanewise {

/// The left factor of a product.
class LeftFactor {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  LeftFactor(const SharedTile& shared) : tile(&shared) {}
  /// Of `Crew::factor_dtype`, for a crew with one subgroup across. TF32 cannot take these.
  LeftFactor(Fragments& held) : fragments(&held) {}
  // NOLINTEND(google-explicit-constructor)

  const SharedTile* tile = nullptr;
  Fragments* fragments = nullptr;
};

/// Adds the product to sums of f32. With f16 or bf16 and a matrix unit, the depth and each
/// subgroup's columns are multiples of 16.
void add_product(Fragments& sums, const LeftFactor& left, const SharedTile& right,
                 SourceLocation where = SourceLocation::here());
/// Replaces the sums instead.
void set_product(Fragments& sums, const LeftFactor& left, const SharedTile& right,
                 SourceLocation where = SourceLocation::here());

/// Waits for all but the latest `unfinished` products. Those have the height of `sums`.
void finish_products(const Fragments& sums, int unfinished = 0,
                     SourceLocation where = SourceLocation::here());

}  // namespace lanewise
