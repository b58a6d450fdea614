#pragma once

#include <lanewise/tile/product.h>

// How each matrix unit multiplies tiles.

namespace lanewise::tile {

struct Product {
  Fragments& sums;
  LeftFactor left;
  const SharedTile& right;
  bool adds;

  int depth() const { return right.shape().depth; }
};

void multiply_wide(const Product& product);
/// These two always add.
void multiply_by_fma(const Product& product);
void multiply_by_mma(const Product& product);
void multiply_in_background(const Product& product);

}  // namespace lanewise::tile
