#include "tiles/workspace.h"

#include <algorithm>
#include <ranges>

#include <lanewise/dsl.h>

#include "tile/tile_layout.h"

namespace lanewise::tiles_internal {
namespace {

/// A store evaluates this many runs at a time, which bounds the registers that an epilogue takes.
constexpr int runs_per_store = 8;

}  // namespace

Workspace::Workspace(Replay& replay, CrewBarrier& barrier)
    : replay_(replay),
      program_(replay.program()),
      plan_(replay.plan()),
      barrier_(barrier),
      distribution_(plan_.is_wide() ? distribute_to_arrays()
                                    : distribute_to_registers(plan_, barrier)) {
  if (plan_.async_store != no_id) writer_.emplace(*plan_.crew, async_store_buffers);
}

void Workspace::visit(Id id) {
  const ir::Node& node = program_[id];
  const Kind kind = program_.kind(id);
  if (node.op == Op::var) return declare(id);
  if (node.op == Op::write) return write(id);
  if (kind == Kind::limit_rows) {
    if (plan_.keeps_rows_apart) distribution_->row_limit.emplace(replay_.scalar(node.operands[0]));
    return;
  }
  const bool is_store = node.op == Op::store || kind == Kind::store || kind == Kind::atomic_add;
  const bool is_scalar = !node.shape.is_tile() && (kind == Kind::load || kind == Kind::reduce);
  if (!is_store && !is_scalar && !plan_.keeping[id].is_stored) return;

  const bool is_ordered = !memory_uses_of(node).empty() && plan_.is_ordered[node.attributes.symbol];
  if (is_ordered) barrier_.wait();
  if (is_store) {
    id == plan_.async_store ? store_by_tma(id) : store(id);
  } else if (plan_.keeping[id].is_paired) {
    store_halves(id);
  } else {
    kind == Kind::transpose ? transpose(id) : kind == Kind::reduce ? reduce(id) : compute(id);
  }
  if (is_ordered) barrier_.wait();
  if (is_scalar) replay_.define(id, storages_.at(id)->get({Val(0), Val(0)}));
}

std::shared_ptr<Storage> Workspace::storage_of(Id id) const {
  const auto found = storages_.find(
      program_[id].op == Op::read && !plan_.keeping[id].is_stored ? program_[id].operands[0] : id);
  return found == storages_.end() ? nullptr : found->second;
}

void Workspace::for_each_patch(Id id, const std::function<void(const Patch&, const Val&)>& visit) {
  distribution_->for_each_patch(program_[id].shape, [&](const Patch& patch) {
    visit(patch, Evaluator(replay_, &storages_, patch)(id));
  });
}

void Workspace::assign(Storage& storage, DType dtype, Shape shape, Id value) {
  if (storage_of(value).get() == &storage) return;
  const ir::Node& choice = program_[value];
  // `x = select(condition, y, x)` with one condition for each row skips the rows where it is false.
  const bool is_conditional = choice.op == Op::select && storage_of(value) == nullptr &&
                              shape.columns > 1 &&
                              program_[choice.operands[0]].shape.columns == 1 &&
                              storage_of(choice.operands[2]).get() == &storage;
  distribution_->for_each_patch(shape, [&](const Patch& patch) {
    Evaluator evaluate(replay_, &storages_, patch);
    if (!is_conditional) return storage.set(patch, cast(evaluate(value), dtype));
    when(evaluate(choice.operands[0]), [&] { storage.set(patch, evaluate(choice.operands[1])); });
  });
}

bool Workspace::is_spent_by_first_write(Id tile, Id variable) const {
  if (program_.only_user(tile) == variable) return true;
  const auto is_elementwise = [&](Id user) {
    return user == variable ||
           (ir::info(program_[user].op).effect == ir::Effect::pure &&
            program_.kind(user) == Kind::none && !plan_.products.contains(user));
  };
  const auto precedes_writes = [&](Id site) {
    return program_.loop_between(tile, site) == no_id &&
           std::ranges::none_of(program_.users(variable), [&](Id user) {
             return program_[user].op == Op::write && user < site;
           });
  };
  return !plan_.keeping[tile].is_paired &&
         std::ranges::all_of(program_.users(tile), is_elementwise) &&
         std::ranges::all_of(plan_.keeping[tile].sites, precedes_writes);
}

void Workspace::declare(Id variable) {
  const ir::Node& node = program_[variable];
  const Id first = node.operands[0];
  const bool is_target =
      std::ranges::count(plan_.products | std::views::values, variable, &Product::target) > 0;
  // A tile that is no longer needed once the variable changes becomes the variable. That saves a
  // CPU a copy, and ptxas serializes the WGMMAs of a kernel that copies their accumulators.
  if (plan_.keeping[first].is_stored && program_.share_region(first, variable) &&
      (is_target ? program_.only_user(first) == variable && storages_.at(first)->fragments
                 : is_spent_by_first_write(first, variable))) {
    storages_[variable] = storages_.at(first);
    return;
  }
  Storage& storage =
      *(storages_[variable] = distribution_->allocate(node.type.dtype, node.shape, is_target));
  if (!is_target || !program_.is_zeros(first)) assign(storage, node.type.dtype, node.shape, first);
}

void Workspace::write(Id id) {
  const ir::Node& node = program_[id];
  const Id value = node.operands[1];
  assign(*storages_.at(node.operands[0]), program_[value].type.dtype, node.shape, value);
}

void Workspace::compute(Id id) {
  const ir::Node& node = program_[id];
  const std::shared_ptr<Storage> storage = distribution_->allocate(node.type.dtype, node.shape);
  distribution_->for_each_patch(node.shape, [&](const Patch& patch) {
    storage->set(patch, Evaluator(replay_, &storages_, patch).compute(id));
  });
  const bool completes_sums = node.op == Op::read && plan_.keeping[node.operands[0]].is_partial &&
                              !plan_.keeping[id].is_partial;
  storages_[id] = completes_sums
                      ? distribution_->reduce_across(id, storage, node.shape, 1, Combine::add)
                      : storage;
}

void Workspace::reduce(Id id) {
  const ir::Node& node = program_[id];
  const Id tile = node.operands[0];
  const ir::Attributes& how = node.attributes;
  const std::shared_ptr<Storage> own = distribution_->allocate(node.type.dtype, node.shape);
  distribution_->reduce_own(
      *own, node.type.dtype, program_[tile].shape, how.axis, how.combine,
      [&](const Patch& patch) { return Evaluator(replay_, &storages_, patch)(tile); });
  storages_[id] = plan_.keeping[id].is_partial
                      ? own
                      : distribution_->reduce_across(id, own, node.shape, how.axis, how.combine);
}

void Workspace::with_fragments(Id id, const std::function<void(const Fragments&)>& body) {
  const Id tile = program_[id].operands[0];
  const ir::Node& node = program_[tile];
  if (plan_.products.empty())
    program_.reject(id, "with_fragments() needs a kernel that has a product");
  std::shared_ptr<Storage> storage = storage_of(tile);
  if (!storage || !storage->fragments) {
    storage = distribution_->allocate(node.type.dtype, node.shape, true);
    assign(*storage, node.type.dtype, node.shape, tile);
  }
  storage->fragments->limit_rows(distribution_->row_limit.value_or(Val(node.shape.rows)));
  dsl::Trace& trace = dsl::Trace::at(SourceLocation{});
  trace.adopt = [&](Id old) {
    if (program_[old].shape.is_tile())
      program_.reject(id, "the body of with_fragments() cannot use a tile");
    return trace.unwrap(replay_.scalar(old));
  };
  trace.keeps_origin = false;
  body(*storage->fragments);
  trace.adopt = {};
}

void Workspace::exchange(Id id, Shape written, const std::function<void(const View&)>& fill,
                         bool transposes) {
  const ir::Node& node = program_[id];
  const DType dtype = node.type.dtype;
  if (!exchanges_.contains(id))
    exchanges_.emplace(
        id, Kernel::current().shared("exchange", dtype,
                                     {written.rows, exchange_stride(dtype, written.columns)}));
  const View& array = exchanges_.at(id);
  barrier_.wait();
  fill(array);
  barrier_.wait();
  Storage& result = *(storages_[id] = distribution_->allocate(dtype, node.shape));
  distribution_->for_each_patch(node.shape, [&](const Patch& patch) {
    const Val columns = patch.distances(patch.column);
    const Val is_real = patch.widened(patch.is_real());
    std::vector<Val> elements;
    for (int i = 0; i < patch.width(); ++i) {
      const Val column = columns.element(i);
      elements.push_back(array[transposes ? column : patch.row].load(
          transposes ? patch.row : column, {.mask = is_real.element(i)}));
    }
    result.set(patch, pack(elements));
  });
}

void Workspace::transpose(Id id) {
  const Id tile = program_[id].operands[0];
  const Shape shape = program_[tile].shape;
  exchange(
      id, shape,
      [&](const View& array) {
        for_each_patch(tile, [&](const Patch& patch, const Val& values) {
          write_patch({{array[patch.row], Val(true)}, Val(0), shape.columns, false, true}, patch,
                      values, Val(true));
        });
      },
      true);
}

void Workspace::store_halves(Id id) {
  const ir::Node& node = program_[id];
  const auto values = [&](const Patch& wide) {
    return Evaluator(replay_, &storages_, wide).compute(id);
  };
  if (std::shared_ptr<Storage> storage =
          distribution_->store_halves(node.type.dtype, node.shape, values)) {
    storages_[id] = storage;
    return;
  }
  exchange(
      id, node.shape,
      [&](const View& array) {
        distribution_->for_each_patch(
            {node.shape.rows, 2 * node.shape.columns}, [&](const Patch& wide) {
              const Patch half{.row = wide.row,
                               .column = wide.column >> 1,
                               .run = wide.run / 2,
                               .runs = wide.runs,
                               .gap = wide.gap / 2,
                               .has_row = wide.has_row,
                               .is_owner = wide.is_owner};
              write_patch({{array[wide.row], Val(true)}, Val(0), node.shape.columns, false, false},
                          half, values(wide), Val(true));
            });
      },
      false);
}

void Workspace::store(Id id) {
  const ir::Node& node = program_[id];
  distribution_->for_each_patch(
      node.shape,
      [&](const Patch& patch) {
        Evaluator evaluate(replay_, &storages_, patch);
        if (node.op == Op::store) {
          evaluate.access_elements(id);
          return;
        }
        const Val values = evaluate(node.operands.end()[-2]);
        const Val mask = evaluate(node.operands.back());
        (program_.kind(id) == Kind::store ? write_patch : add_patch_atomically)(
            evaluate.line_of(id), patch, values, mask);
      },
      runs_per_store);
}

void Workspace::store_by_tma(Id id) {
  const ir::Node& node = program_[id];
  const Fragments layout(*plan_.crew, node.shape.rows, node.shape.columns);
  writer_->store(
      layout, corner_in_view(replay_, id),
      [&](const Val& /*zeros*/, const HeldRow& row, const HeldColumns& columns) {
        const Patch patch{.row = row.index,
                          .column = columns.indices().element(0),
                          .run = 2,
                          .runs = columns.width() / 2,
                          .gap = tile_internal::block_size,
                          .slot = row.slot,
                          .first_run = columns.skipped() / 2};
        return patch.widened(Evaluator(replay_, &storages_, patch)(node.operands.end()[-2]));
      });
}

void Workspace::finish() const {
  if (writer_) writer_->finish();
}

}  // namespace lanewise::tiles_internal
