#include "suite/models/random_source.h"

#include <algorithm>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/random.h>
#include <lanewise/ops/weights.h>

namespace lanewise::suite {
namespace {

constexpr double spread = 0.02;

/// These formats have no encoder, so their blocks get random codes under constant scales.
void fill_k_quant(Commands& commands, const WeightFormat& format, const Tensor& stored,
                  uint64_t seed) {
  constexpr int scale = 8;
  fill_random(commands, stored.reshaped({-1}).viewed_as(u32), {.key = squares_key(seed)});
  const Tensor blocks = stored.reshaped({-1, format.coding().block_bytes()});
  const Tensor halves = blocks.viewed_as(f16);
  if (format.name() == "q6_k") {
    constexpr double spread_of_codes = 18.5;
    fill(commands, scale, blocks.slice(1, 192, 208));
    fill(commands, spread / spread_of_codes / scale, halves.at(1, 104));
    return;
  }
  constexpr double spread_of_codes = 4.6;
  constexpr double mean_of_codes = 7.5;
  fill(commands, spread / spread_of_codes / scale, halves.at(1, 0));
  fill(commands, spread / spread_of_codes / scale * mean_of_codes, halves.at(1, 1));
  fill(commands, scale, blocks.slice(1, 4, 12));
  fill(commands, scale * 0x11, blocks.slice(1, 12, 16));
}

/// Quantizes a slab of rows at a time, so that the temporary floats do not inflate the peak memory.
Tensor quantized(Commands& commands, const WeightFormat& format, Dims shape, uint64_t seed) {
  constexpr int64_t slab = 4096;
  const int64_t width = shape.back();
  shape.back() = width / format.coding().block * format.coding().block_bytes();
  Tensor stored = commands.allocate(u8, shape);
  if (!format.coding().encode) {
    fill_k_quant(commands, format, stored, seed);
    return stored;
  }
  const Tensor rows = stored.reshaped({-1, shape.back()});
  for (int64_t first = 0; first < rows.extent(0); first += slab) {
    const int64_t end = std::min(first + slab, rows.extent(0));
    const Tensor floats = commands.scratch(bf16, {end - first, width});
    normal(commands, floats,
           {.stddev = spread, .seed = seed, .offset = static_cast<uint64_t>(first * width)});
    quantize(commands, floats, format, {rows.slice(0, first, end)});
  }
  return stored;
}

}  // namespace

models::Stored RandomSource::matrix(const std::string& name, const Dims& shape) {
  const WeightFormat format = WeightFormat::named(format_of_(name));
  const int64_t bytes = shape.product() / format.coding().block * format.coding().block_bytes();
  return {name, format.name(), shape, bytes, [=, seed = ++seed_](Commands& commands) {
            return std::vector{format.name() == "bf16"
                                   ? normal(commands, bf16, shape, {.stddev = spread, .seed = seed})
                                   : quantized(commands, format, shape, seed)};
          }};
}

models::Stored RandomSource::vector(const std::string& name, const Dims& shape) {
  const NormalOptions options{
      .mean = name.ends_with("norm.weight") ? 1.0 : 0.0, .stddev = spread, .seed = ++seed_};
  const Dims column = models::as_column(shape);
  return {name, "bf16", column, shape.product() * size_of(bf16),
          [=](Commands& commands) { return std::vector{normal(commands, bf16, column, options)}; }};
}

}  // namespace lanewise::suite
