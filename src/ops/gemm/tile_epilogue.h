#pragma once

#include <lanewise/tile/tile_writer.h>
#include <lanewise/tiles.h>

#include "ops/gemm/epilogue.h"

namespace lanewise::ops::gemm {

/// Runs the epilogue, from `first_step` on, on a tile of accumulators, and stores the results. With
/// split-K, the number of the tile's matrix includes the split.
void finish_tile(const GemmEpilogue& epilogue, TileWriter& writer, const Fragments& acc,
                 const tiles::BatchOrigin& work, size_t first_step = 0);

}  // namespace lanewise::ops::gemm
