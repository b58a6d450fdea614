// Chooses the matrix unit and the number of threads, and with them how tiles are spread.

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/tile_layout.h"
#include "tiles/index_facts.h"
#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

using tile_internal::band_rows;

/// The threads that the author has asked for, in either way.
std::optional<int> given_threads(const Planning& p) {
  const std::optional<int> fixed = p.program.function().signature.threads;
  // A CPU's own unit has one thread, whatever a GPU should have.
  if (!p.overrides.subgroups ||
      p.overrides.unit.value_or(best_matrix_unit(p.target, f16)) == MatrixUnit::wide_fma)
    return fixed;
  const int threads = *p.overrides.subgroups * subgroup_size;
  if (fixed.value_or(threads) != threads) {
    p.reject_override(
        fmt::format("{} subgroups are {} threads, but the group's size is fixed at {}",
                    *p.overrides.subgroups, threads, *fixed));
  }
  return threads;
}

/// What the kernel's products have in common.
struct ProductSizes {
  int rows = 0;  ///< The greatest common divisors of M and N.
  int columns = 0;
  int widest = 0;
  bool has_f32 = false;
  /// Whether a row should stay within one subgroup: for a row reduction, or to be operand A.
  bool needs_whole_rows = false;
};

ProductSizes measure_products(const Program& program, const std::vector<Id>& dots) {
  ProductSizes sizes;
  for (const Id id : dots) {
    const ir::Node& dot = program[id];
    sizes.rows = std::gcd(sizes.rows, dot.shape.rows);
    sizes.columns = std::gcd(sizes.columns, dot.shape.columns);
    sizes.widest = std::max(sizes.widest, dot.shape.columns);
    sizes.has_f32 |= program[dot.operands[1]].type.dtype == f32;
    sizes.needs_whole_rows |= !is_direct_load(program, dot.operands[0]);
  }
  sizes.needs_whole_rows |= std::ranges::any_of(program.nodes(), [&](Id id) {
    return program.kind(id) == Kind::reduce && program[id].attributes.axis == 1;
  });
  return sizes;
}

bool suits_wgmma(const ProductSizes& sizes, std::optional<int> threads) {
  constexpr int most_columns = 256;
  const int down = threads.value_or(4 * subgroup_size) / subgroup_size;
  return !sizes.has_f32 && sizes.widest <= most_columns && down % 4 == 0 &&
         sizes.rows % (down * band_rows) == 0;
}

MatrixUnit choose_unit(const Planning& p, const ProductSizes& sizes, std::optional<int> threads) {
  if (const std::optional<MatrixUnit> unit = p.overrides.unit) {
    if (*unit > best_matrix_unit(p.target, f16) && *unit != MatrixUnit::fma)
      p.reject_override(fmt::format("{} does not have that matrix unit", p.target.name));
    if (*unit == MatrixUnit::async_mma && !suits_wgmma(sizes, threads)) {
      p.reject_override(
          "WGMMA needs f16 or bf16, up to 256 columns, a multiple of 4 subgroups, and 16 rows for "
          "each subgroup");
    }
    return *unit;
  }
  const MatrixUnit best = best_matrix_unit(p.target, sizes.has_f32 ? f32 : f16);
  if (best == MatrixUnit::wide_fma && threads.value_or(1) > 1) return MatrixUnit::fma;
  return best == MatrixUnit::async_mma && !suits_wgmma(sizes, threads) ? MatrixUnit::mma : best;
}

/// That of K, and of the columns that a subgroup holds.
int multiple_for(const Planning& p, MatrixUnit unit) {
  return unit >= MatrixUnit::mma && p.target.matrix_atom == MatrixAtom::m16n8
             ? band_rows
             : tile_internal::block_size;
}

void check_product(const Planning& p, Id id, MatrixUnit unit) {
  const ir::Node& dot = p.program[id];
  const ir::Node& left = p.program[dot.operands[0]];
  const DType right = p.program[dot.operands[1]].type.dtype;
  const bool may_widen = p.overrides.unit && unit <= MatrixUnit::fma && left.type.dtype == f32;
  if (left.type.dtype != right && !may_widen) {
    p.program.reject(id, fmt::format("a product mixes tiles of {} and {}; convert one with cast()",
                                     left.type.dtype, right));
  }
  const int multiple = multiple_for(p, unit);
  const bool has_bands = unit == MatrixUnit::wide_fma || dot.shape.rows % band_rows == 0;
  if (has_bands && (dot.shape.columns | left.shape.columns) % multiple == 0) return;
  p.program.reject(
      id, fmt::format(
              "a product of {} and {} x {} tiles does not fit {}; make M, N and K multiples of 16",
              to_string(left.shape), left.shape.columns, dot.shape.columns, p.target.name));
}

Crew choose_crew(const Planning& p, const std::vector<Id>& dots, std::optional<int> threads) {
  const ProductSizes sizes = measure_products(p.program, dots);
  const MatrixUnit unit = choose_unit(p, sizes, threads);
  for (const Id id : dots) check_product(p, id, unit);
  if (unit == MatrixUnit::wide_fma) return {unit};
  const int bands = sizes.rows / band_rows;
  if (!threads) {
    if (unit == MatrixUnit::async_mma && bands == 12) return {unit, bands};
    const bool is_square = !sizes.needs_whole_rows && sizes.rows % 64 == 0 &&
                           is_power_of_two(sizes.columns / 64) && sizes.columns % 64 == 0 &&
                           is_power_of_two(bands);
    if (unit == MatrixUnit::async_mma || is_square)
      return Crew::of(unit, sizes.rows, sizes.columns);
    int down = std::min(bands, 8);
    while (bands % down != 0) --down;
    return {unit, down};
  }
  // Of the layouts with that many subgroups, take the one whose shares are the most nearly square.
  const int subgroups = *threads / subgroup_size;
  std::optional<Crew> best;
  const auto cost = [&](const Crew& crew) {
    return sizes.needs_whole_rows || crew.is_async()
               ? crew.across
               : sizes.rows / crew.down + sizes.columns / crew.across;
  };
  for (int across = 1; across <= subgroups; ++across) {
    const Crew crew{unit, subgroups / across, across};
    const bool fits = crew.subgroups() == subgroups && bands % crew.down == 0 &&
                      sizes.columns % (multiple_for(p, unit) * across) == 0;
    if (fits && (!best || cost(crew) <= cost(*best))) best = crew;
  }
  if (best) return *best;
  p.program.reject(dots[0],
                   fmt::format("{} subgroups cannot share a product of {} in blocks of 16 x 16",
                               subgroups, to_string(p.program[dots[0]].shape)));
}

void check_room(const Planning& p, Id dot) {
  constexpr int most_registers = 256;
  const Shape shape = p.program[dot].shape;
  const int registers = shape.rows * shape.columns / p.plan.threads;
  const int most_threads = p.program.function().signature.max_threads;
  // A multiprocessor has 64 K registers, of which an accumulator can take about three quarters.
  constexpr int most_elements = 48 << 10;
  const bool fits = registers <= most_registers && p.plan.threads <= most_threads &&
                    shape.rows * shape.columns <= most_elements;
  if (fits && p.plan.is_async() && !fits_wgmma(*p.plan.crew, shape, p.plan.threads)) {
    p.program.reject(dot, fmt::format("a product of {} leaves {} threads too few registers besides "
                                      "its {} in each; use a smaller tile or fewer subgroups",
                                      to_string(shape), p.plan.threads, registers));
  }
  if (fits || p.plan.is_wide()) return;
  p.program.reject(dot, fmt::format("a product of {} does not fit the registers of {}: it would "
                                    "take {} in each of {} threads; the "
                                    "most are {} in each, {} threads, and {} in all",
                                    to_string(shape), p.target.name, registers, p.plan.threads,
                                    most_registers, most_threads, most_elements));
}

/// The adjacent columns that a thread takes. Without vector accesses that is 1, since those of
/// adjacent threads must then be adjacent to coalesce.
int choose_run(const Program& program, int widest) {
  int run = 1;
  for (const Id id : program.nodes()) {
    if (program.kind(id) == Kind::half) run = std::max(run, 2);
    if (!has_corner(program[id]) || program[id].shape.columns == 1) continue;
    const ir::Symbol& view = program.symbol(id);
    const int size = size_of(view.dtype);
    if (view.layout != Layout::strided && view.alignment > size &&
        starts_aligned(program, id, tile_internal::piece_bytes))
      run = std::max(run, tile_internal::piece_bytes / std::clamp(size, 2, 4));
  }
  return static_cast<int>(std::min<int64_t>(run, ceil_power_of_two(widest)));
}

void choose_blocking(Planning& p, std::optional<int> threads) {
  Shape largest;
  int widest = 1;
  int tallest = 1;
  const auto elements = [](Shape shape) { return shape.rows * shape.columns; };
  for (const Id id : p.program.nodes()) {
    const Shape shape = p.program[id].shape;
    if (elements(shape) > elements(largest)) largest = shape;
    widest = std::max(widest, shape.columns);
    tallest = std::max(tallest, shape.rows);
  }
  const int run = choose_run(p.program, widest);
  // A thread takes one run while the tile is small, and then up to 32 elements.
  const int64_t runs = ceil_power_of_two(ceil_div(elements(largest), run));
  const int64_t usual = std::max(std::min<int64_t>(runs, 128), runs * run / 32);
  const int most = std::min(p.program.function().signature.max_threads, 1024);
  const auto chosen = static_cast<int>(
      std::clamp<int64_t>(largest.is_tile() ? usual : 128, subgroup_size,
                          std::max<int>(std::bit_floor<unsigned>(most), subgroup_size)));
  p.plan.threads = threads.value_or(chosen);
  // A row stays within one subgroup if there are rows enough, so that reducing it needs no barrier.
  const int64_t for_rows =
      std::max<int64_t>(p.plan.threads / ceil_power_of_two(tallest), subgroup_size);
  const int64_t across =
      std::min(ceil_power_of_two(for_rows), ceil_power_of_two(ceil_div(widest, run)));
  p.plan.blocking = {run, std::gcd(static_cast<int>(across), p.plan.threads)};
}

}  // namespace

bool fits_wgmma(const Crew& crew, Shape product, int threads) {
  constexpr int widest = 256;
  constexpr int other_registers = 30;  // ptxas keeps 26, and operand A may take 4.
  const int available = (64 << 10) / threads / 8 * 8;
  return std::min(product.columns / crew.across, widest) / 2 + other_registers <= available;
}

void plan_threads(Planning& p) {
  std::vector<Id> dots;
  std::ranges::copy_if(p.program.nodes(), std::back_inserter(dots),
                       [&](Id id) { return p.program.kind(id) == Kind::dot; });
  const std::optional<int> threads = given_threads(p);
  const bool is_alone =
      p.overrides.unit == MatrixUnit::wide_fma ||
      (!p.target.simt && threads.value_or(1) == 1 && (dots.empty() || !p.overrides.unit));
  if (threads && (is_alone ? *threads != 1 : *threads % subgroup_size != 0)) {
    p.reject_override(fmt::format("a kernel with tiles needs {} here, but its group has {}",
                                  is_alone ? "1 thread" : "a multiple of 32 threads", *threads));
  }
  if (dots.empty() && !is_alone) return choose_blocking(p, threads);
  p.plan.crew = dots.empty() ? Crew{MatrixUnit::wide_fma} : choose_crew(p, dots, threads);
  p.plan.threads = p.plan.crew->threads();
  for (const Id dot : dots) check_room(p, dot);
}

}  // namespace lanewise::tiles_internal
