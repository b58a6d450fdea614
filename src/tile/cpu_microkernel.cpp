// The CPU's GEMM microkernel. It keeps a strip of the accumulator in SIMD registers for the whole
// of K: two vectors wide, and as many rows as leave registers for the operands. One panel of B
// stays in the L1 cache while A streams past it.

#include <deque>
#include <numeric>

#include <lanewise/dsl.h>

#include "tile/tile_layout.h"
#include "tile/units.h"

namespace lanewise::tile_internal {
namespace {

/// Operand A as a strided array, whether it is a shared tile or fragments.
struct OperandA {
  View array;
  Val start;
  int row_stride;
  int depth_stride;
};

OperandA operand_a(const Product& product) {
  if (product.left.tile == nullptr)
    return {product.left.fragments->array(), Val(0), product.depth(), 1};
  const SharedTile& tile = *product.left.tile;
  if (tile.shape().transposed) return {tile.array(), tile.start(), 1, tile.shape().extent};
  return {tile.array(), tile.start(), product.depth(), 1};
}

int strip_rows(int rows) {
  // AVX2 has 16 vector registers, and the other targets have 32.
  int most = Kernel::current({}).target().vector_bytes == 32 ? 6 : 12;
  while (rows % most != 0) --most;
  return most;
}

constexpr int unrolled_depth = 4;

/// The bursts in which a strip prefetches its share of the next B. A product of a few rows has few
/// strips, and one long burst would stall on the core's limit of outstanding misses.
int prefetch_bursts(const Product& product) {
  return product.sums.rows() <= block_size ? std::gcd(4, product.depth() / unrolled_depth) : 1;
}

}  // namespace

void multiply_by_microkernel(const Product& product) {
  const Fragments& sums = product.sums;
  const SharedTile& right = product.right;
  const OperandA left = operand_a(product);
  const int width = packed_width(right.shape());
  const int height = strip_rows(sums.rows());
  const int strips = sums.rows() / height;
  const int parts = sums.columns() / width * strips;
  const int bursts = prefetch_bursts(product);
  const int stretch = product.depth() / bursts;

  for (const Val column : range(0, sums.columns_that_matter(), width).unguarded()) {
    const Val panel = right.start() + column * product.depth();
    for (const Val row : range(0, sums.rows_that_matter(), height).unguarded()) {
      const Val part = column / width * strips + row / height;
      if (product.left.tile != nullptr) product.left.tile->look_ahead(part, parts);

      // Start from zero and add the old accumulator last, so that no FMA waits for a load from L2.
      std::deque<Var> strip;
      for (int i = 0; i < height; ++i) strip.emplace_back(splat(0.f, width));
      const auto add_term = [&](const Val& k) {
        const Val columns = right.array().load(panel + k * width, {.width = width});
        for (int i = 0; i < height; ++i) {
          const Val index = left.start + (row + i) * left.row_stride + k * left.depth_stride;
          strip[i] = fma(left.array.load(index), columns, strip[i]);
        }
      };
      for (const Val burst : range(bursts).unrolled(1)) {
        right.look_ahead(part * bursts + burst, parts * bursts);
        for (const Val start : range(0, stretch, unrolled_depth)) {
          for (int k = 0; k < unrolled_depth; ++k) add_term(burst * stretch + start + k);
        }
      }
      for (int i = 0; i < height; ++i) {
        const Val place = (row + i) * sums.columns() + column;
        if (product.adds) strip[i] += sums.array().load(place, {.width = width});
        sums.array().store(place, strip[i]);
      }
    }
  }
}

}  // namespace lanewise::tile_internal
