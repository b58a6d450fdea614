// Divides shared memory among the operands that are not pipelined, the pipeline's stages, and the
// buffers of a store by TMA.

#include <algorithm>
#include <ranges>

#include <lanewise/tile/tile_writer.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "tile/tile_layout.h"
#include "tiles/index_facts.h"
#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

/// The last node at which a product may still read the factor.
Id last_use_of(const Planning& p, int factor) {
  Id last = no_id;
  for (const Product& product : p.plan.products | std::views::values) {
    if (product.left != factor && product.right != factor) continue;
    const Id loop = p.program.loop_between(p.plan.factors[factor].site, product.result);
    last = std::max(last, loop == no_id ? product.result : p.program.end_of(loop));
  }
  return last;
}

/// Operands of one shape share a buffer if each is dead before the next is prepared.
void assign_operand_buffers(Planning& p) {
  std::vector<Id> busy_until;
  for (int i = 0; i < std::ssize(p.plan.factors); ++i) {
    Factor& factor = p.plan.factors[i];
    if (factor.home != Factor::Home::staged && factor.home != Factor::Home::loaded) continue;
    std::vector<TileShape>& buffers = p.plan.operand_tiles;
    factor.buffer = 0;
    while (factor.buffer < std::ssize(buffers) &&
           (buffers[factor.buffer] != factor.shape || busy_until[factor.buffer] >= factor.site))
      ++factor.buffer;
    factor.reuses_buffer =
        factor.buffer < std::ssize(buffers) || p.program.loop_around(factor.site) != no_id;
    if (factor.buffer == std::ssize(buffers)) {
      buffers.push_back(factor.shape);
      busy_until.emplace_back();
    }
    busy_until[factor.buffer] = last_use_of(p, i);
  }
}

/// The shared memory through which a node's values change threads, or an upper bound on it.
int64_t exchanged_bytes(const Planning& p, Id id) {
  const ir::Node& node = p.program[id];
  const Keeping& keeping = p.plan.keeping[id];
  const auto [rows, columns] = node.shape;
  const int64_t size = size_of(node.type.dtype);
  if (p.program.kind(id) == Kind::transpose && keeping.is_stored)
    return size * columns * exchange_stride(node.type.dtype, rows);
  if (keeping.is_paired && keeping.is_stored && !p.plan.is_wide() &&
      !fits_fragments(*p.plan.crew, node.type.dtype, node.shape))
    return size * rows * exchange_stride(node.type.dtype, columns);
  if (p.program.kind(id) != Kind::reduce || p.plan.is_wide()) return 0;
  const Crew& crew = *p.plan.crew;
  if (node.attributes.axis == 0)
    return size * crew.down * round_up(columns, int64_t{tile_internal::block_size} * crew.across);
  return crew.across == 1
             ? 0
             : size * crew.across * round_up(rows, int64_t{tile_internal::band_rows} * crew.down);
}

/// The size of each shared array that is not part of a pipeline stage.
std::vector<int64_t> other_arrays(const Planning& p) {
  std::vector<int64_t> sizes;
  for (const ir::Symbol& symbol : p.program.function().signature.symbols) {
    if (symbol.kind == ir::SymbolKind::shared_array) sizes.push_back(symbol.bytes());
  }
  for (const TileShape& shape : p.plan.operand_tiles)
    sizes.push_back(SharedTile::bytes(*p.plan.crew, shape));
  for (const Id id : p.program.nodes()) sizes.push_back(exchanged_bytes(p, id));
  return sizes;
}

bool can_store_by_tma(const Planning& p, Id id) {
  const Program& program = p.program;
  if (program.kind(id) != Kind::store || !fits_tma(program, id) ||
      !starts_aligned(program, id, tile_internal::piece_bytes))
    return false;
  const ir::Node& store = program[id];
  const ir::Symbol& view = program.symbol(id);
  // Only in a contiguous view does the alignment show that a row ends on a whole piece.
  const bool suits_view = (view.layout == Layout::contiguous || p.overrides.async_store) &&
                          is_half(view.dtype) && !p.plan.is_ordered[store.attributes.symbol] &&
                          view.access == Access::out;
  const bool suits_tile =
      fits_fragments(*p.plan.crew, view.dtype, store.shape) && store.shape.columns % 16 == 0 &&
      program.function().constant(store.operands.back()) == 1 &&
      std::ranges::all_of(corner_of(store).last(2),
                          [&](Id index) { return IndexFacts::of(program, index).is_non_negative; });
  // The store is finished only at the kernel's end, and is traced only once.
  const auto interferes = [&](Id other) {
    if (program[other].op == Op::return_if) return program.may_precede(id, other);
    if (p.plan.loops.contains(other)) return program.is_inside(id, other);
    return other != id && has_corner(program[other]) &&
           program[other].attributes.symbol == store.attributes.symbol;
  };
  return suits_view && suits_tile && std::ranges::none_of(program.nodes(), interferes);
}

void choose_stages(Planning& p, int stage_bytes, int64_t other_bytes) {
  Plan& plan = p.plan;
  const auto stages_beside = [&](int64_t bytes) {
    return PipelineSpec::of(p.target, *plan.crew, stage_bytes, static_cast<int>(bytes)).stages;
  };
  const bool is_persistent = p.program.loop_around(plan.loops.begin()->first) != no_id;
  const int beside_writer =
      stages_beside(other_bytes + TileWriter::bytes(*plan.crew, async_store_buffers));
  const bool pays = is_persistent && beside_writer >= p.overrides.stages.value_or(3);
  if (plan.is_async() && p.overrides.async_store.value_or(pays)) {
    const auto found =
        std::ranges::find_if(p.program.nodes(), [&](Id id) { return can_store_by_tma(p, id); });
    if (found != p.program.nodes().end()) plan.async_store = *found;
  }
  // A group that ends after one loop leaves room for others to run beside it instead.
  const int useful = plan.pipeline.boxes && is_persistent ? 16 : 4;
  const int most = plan.async_store != no_id ? beside_writer : stages_beside(other_bytes);
  plan.pipeline.stages = p.overrides.stages.value_or(std::min(most, useful));
  plan.pipeline.boxes &= plan.pipeline.stages > 1;
}

}  // namespace

int exchange_stride(DType dtype, int columns) {
  const int per_word = std::max(4 / size_of(dtype), 1);
  return (static_cast<int>(ceil_div(columns, per_word)) | 1) * per_word;
}

bool fits_fragments(const Crew& crew, DType dtype, Shape shape) {
  return (dtype == f32 || is_half(dtype)) &&
         shape.rows % (tile_internal::band_rows * crew.down) == 0 &&
         shape.columns % (tile_internal::block_size * crew.across) == 0;
}

void plan_shared_memory(Planning& p) {
  if (p.plan.factors.empty()) return;
  assign_operand_buffers(p);
  int64_t others = 0;
  int64_t padding = 0;  // WGMMA's operands start at multiples of `panel_alignment`.
  for (const int64_t bytes : other_arrays(p)) {
    others += bytes;
    padding += round_up(bytes, p.plan.is_async() ? ir::panel_alignment : ir::max_alignment) - bytes;
  }
  int stage = 0;
  for (const TileShape& shape : p.plan.stage_tiles) {
    const int bytes = SharedTile::bytes(*p.plan.crew, shape);
    stage += bytes;
    padding += bytes % ir::panel_alignment == 0 ? 0 : ir::panel_alignment;
  }
  const int least = p.overrides.stages.value_or(1);
  if (const int64_t needed = others + int64_t{least} * stage; needed > p.target.max_shared_bytes) {
    p.program.reject(p.plan.products.begin()->second.dot,
                     fmt::format("the tiles need {} bytes of shared memory ({} for each of {} "
                                 "stages, and {} more), and {} allows {}; use smaller tiles{}",
                                 needed, stage, least, others, p.target.name,
                                 p.target.max_shared_bytes, least > 1 ? " or fewer stages" : ""));
  }
  if (!p.plan.loops.empty()) choose_stages(p, stage, others + padding);
}

}  // namespace lanewise::tiles_internal
