#include "tiles/multiplier.h"

#include <ranges>
#include <utility>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "tile/tile_layout.h"

namespace lanewise::tiles_internal {

using Home = Factor::Home;

Multiplier::Multiplier(Replay& replay, Workspace& workspace, CrewBarrier& barrier)
    : replay_(replay),
      program_(replay.program()),
      plan_(replay.plan()),
      workspace_(workspace),
      barrier_(barrier) {
  Distribution& distribution = workspace.distribution();
  for (const Product& product : plan_.products | std::views::values) {
    if (product.target != product.result) continue;
    const AtLineOf line(program_[product.dot]);
    workspace.storages()[product.target] =
        distribution.allocate(f32, program_[product.dot].shape, true);
  }
  std::map<int, SharedTile> buffers;
  for (int i = 0; i < std::ssize(plan_.factors); ++i) {
    const Factor& factor = plan_.factors[i];
    const ir::Node& source = program_[factor.source];
    const AtLineOf line(source);
    if (factor.home == Home::registers) {
      held_[i] =
          distribution.allocate(plan_.crew->factor_dtype(source.type.dtype), source.shape, true);
    } else if (factor.home != Home::pipelined) {
      shared_.emplace(
          i,
          buffers.try_emplace(factor.buffer, "operand", *plan_.crew, factor.shape).first->second);
    }
  }
}

void Multiplier::prepare_as_factor(Id tile) {
  for (int i = 0; i < std::ssize(plan_.factors); ++i) {
    if (plan_.factors[i].source == tile && plan_.factors[i].site == tile) prepare_factor(i);
  }
}

void Multiplier::prepare_factor(int position) {
  const Factor& factor = plan_.factors[position];
  if (factor.home == Home::pipelined) return;
  if (factor.home == Home::registers) {
    Storage& held = *held_.at(position);
    return workspace_.assign(held, held.fragments->dtype(), program_[factor.source].shape,
                             factor.source);
  }
  // Other threads may still be multiplying the buffer's previous tile.
  if (factor.reuses_buffer && !std::exchange(has_waited_, true)) barrier_.wait();
  is_loading_ = true;
  if (factor.home == Home::staged) return stage(factor, shared_.at(position));
  tile_internal::load_tile(shared_.at(position), rows_of(replay_, factor.source), plan_.threads);
}

void Multiplier::finish_loads() {
  has_waited_ = false;
  if (!std::exchange(is_loading_, false)) return;
  tile_internal::finish_own_loads(*plan_.crew);
  barrier_.wait();
}

void Multiplier::place(int factor, const SharedTile& tile) {
  shared_.erase(factor);
  shared_.emplace(factor, tile);
}

void Multiplier::stage(const Factor& factor, const SharedTile& tile) {
  const Shape shape = program_[factor.source].shape;
  if (plan_.is_wide()) {
    const View array =
        Kernel::current().private_array("unpacked", f32, {shape.rows, shape.columns});
    workspace_.for_each_patch(factor.source, [&](const Patch& patch, const Val& values) {
      array[patch.row].store(patch.column, patch.widened(cast(values, f32)));
    });
    return tile_internal::pack_tile(
        tile, {[&](const Val& row) { return SourceRow{array[row], Val(true)}; }, Val(0)});
  }
  const tile_internal::Panels panels = tile_internal::Panels::of(factor.shape);
  workspace_.for_each_patch(factor.source, [&](const Patch& patch, const Val& values) {
    const Val is_real = patch.widened(patch.is_real());
    for (int i = 0; i < patch.width(); i += patch.run) {
      const Val index =
          tile.start() + panels.index({patch.row}, {patch.column + i / patch.run * patch.gap});
      tile.array().store(index, subvector(patch.widened(values), i, patch.run),
                         {.mask = is_real.element(i)});
    }
  });
}

void Multiplier::prepare(const Product& product) {
  // A CPU takes operand A from another product's result as it is, which saves a copy.
  const Factor& left = plan_.factors[product.left];
  const std::shared_ptr<Storage> ready = workspace_.storage_of(left.source);
  if (plan_.is_wide() && left.home == Home::registers && left.site == product.result && ready &&
      ready->fragments && ready->fragments->dtype() == f32 &&
      ready.get() != workspace_.storages().at(product.target).get()) {
    held_[product.left] = ready;
  }
  for (const int factor : {product.left, product.right}) {
    if (plan_.factors[factor].site == product.result) prepare_factor(factor);
  }
  Storages& storages = workspace_.storages();
  const std::shared_ptr<Storage> target = storages.at(product.target);
  if (product.addend != no_id)
    workspace_.assign(*target, f32, program_[product.result].shape, product.addend);
  storages[product.result] = target;
  finish_loads();
}

void Multiplier::issue(const Product& product) {
  const ir::Node& dot = program_[product.dot];
  const AtLineOf line(dot);
  Fragments& sums = accumulator(product);
  if (plan_.is_wide()) {
    sums.limit_rows(workspace_.distribution().row_limit.value_or(Val(dot.shape.rows)));
    sums.limit_columns(dot.operands.size() > 2 ? replay_.scalar(dot.operands[2])
                                               : Val(dot.shape.columns));
  }
  const LeftFactor left = held_.contains(product.left)
                              ? LeftFactor(*held_.at(product.left)->fragments)
                              : LeftFactor(shared_.at(product.left));
  (product.addend == no_id ? set_product : add_product)(sums, left, shared_.at(product.right), {});
}

Fragments& Multiplier::accumulator(const Product& product) const {
  return *workspace_.storages().at(product.target)->fragments;
}

}  // namespace lanewise::tiles_internal
